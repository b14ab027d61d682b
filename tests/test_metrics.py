import json

import files
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import yaml
from PIL import Image
from scipy import stats
from skimage.color import rgb2gray
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.metrics import jaccard_score

from vcflow_core.api import UserError, score_videos
from vcflow_core.cli import main
from vcflow_core.evaluation import pixels
from vcflow_core.evaluation.blocks import paired_test, score_in_blocks
from vcflow_core.evaluation.metrics import METRICS, Metric, clip_pcc, iou, score_clips
from vcflow_core.evaluation.nway import n_way
from vcflow_core.evaluation.retrieval import cosines
from vcflow_core.evaluation.summary import Result, table


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_pixel_scores_match_scikit_image(random):
    truth = random.random((2, 2, 20, 27, 3))
    decoded = (0.6 * truth + 0.3 * random.random(truth.shape)).clip(0, 1)
    gaussian = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    references = {
        pixels.psnr: lambda a, b: peak_signal_noise_ratio(b, a, data_range=1),
        pixels.ssim: lambda a, b: structural_similarity(a, b, channel_axis=-1, data_range=1),
        pixels.published_ssim: lambda a, b: structural_similarity(
            rgb2gray(a), rgb2gray(b), channel_axis=-1, data_range=1, **gaussian
        ),
    }
    for metric, reference in references.items():
        found = metric(*(torch.tensor(clips).float().movedim(-1, 2) for clips in (decoded, truth)))
        expected = [
            [np.mean(list(map(reference, ours, true))) for true in truth] for ours in decoded
        ]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_motion_is_the_cosine_of_frame_differences(random):
    clips = random.random((2, 3, 3, 16, 16))
    steps = np.diff(clips, axis=1).reshape(2, -1)
    expected = steps[0] @ steps[1] / np.linalg.norm(steps, axis=1).prod()
    others = np.stack([clips[0], clips[1], clips[0, [0, 0, 0]]])
    assert pixels.motion(torch.tensor(clips[:1]), torch.tensor(others))[
        0
    ].tolist() == pytest.approx([1, expected, 0])


@pytest.mark.parametrize("top", [1, 3])
@pytest.mark.parametrize("ways", [2, 50])
def test_n_way_is_the_expectation_of_random_trials(random, ways, top):
    truth = random.standard_normal((6, 200))
    decoded = truth + random.standard_normal(truth.shape) * np.linspace(0.3, 3, 6)[:, None]
    trials = []
    for ours, true in zip(decoded, truth, strict=True):
        right, wrong = np.split(np.argsort(-true), [top])
        draws = (random.choice(wrong, ways - 1, replace=False) for _ in range(3000))
        trials.append(np.mean([any(ours[c] > ours[drawn].max() for c in right) for drawn in draws]))
    np.testing.assert_allclose(n_way(decoded, truth, ways, top).diagonal(), trials, atol=0.03)


@pytest.mark.parametrize("ways", [2, 50])
def test_random_scores_give_the_chance_levels(random, ways):
    decoded, truth = random.random((2, 150, 400))
    assert n_way(decoded, truth, ways).mean() == pytest.approx(1 / ways, rel=0.08)
    assert n_way(decoded, truth, ways, top=3).mean() == pytest.approx(3 / (ways + 2), rel=0.08)
    assert n_way(0 * decoded, truth, ways).mean() == pytest.approx(1 / ways)


def test_clip_pcc_takes_adjacent_frames_or_all_pairs():
    frames = np.array([[[1, 0], [0.6, 0.8], [0, 1]]])
    assert clip_pcc(frames, adjacent=True)[0] == pytest.approx([(0.6 + 0.8) / 2])
    assert clip_pcc(frames, adjacent=False)[0] == pytest.approx([(0.6 + 0.8 + 0) / 3])


def retrieval(similarity):
    return score_clips({"retrieval": similarity}, {"retrieval": np.arange(len(similarity))})[
        "metrics"
    ]


def test_a_new_metric_is_a_function_and_a_row(random, monkeypatch):
    def brightness(decoded, truth):
        return -(decoded.mean(dim=(1, 2, 3, 4))[:, None] - truth.mean(dim=(1, 2, 3, 4))).abs()

    monkeypatch.setitem(METRICS, "metrics", [Metric("brightness", "pixels", brightness)])
    clips = np.uint8(20 * np.arange(11))[:, None, None, None, None] + np.zeros((2, 16, 16, 3), "u1")
    score = score_clips(
        {"pixels": clips + np.uint8(np.arange(11)).reshape(-1, 1, 1, 1, 1)}, {"pixels": clips}
    )
    assert score["metrics"]["brightness"]["each"] == pytest.approx(-np.arange(11) / 255, abs=1e-6)


def test_the_paired_test_is_scipys_on_the_blocks(random):
    differences = random.normal(0.15, 1, 100)
    blocks = differences.reshape(10, 10).mean(axis=1)
    exact = stats.permutation_test((blocks,), np.mean, permutation_type="samples").pvalue
    found = paired_test(differences)
    assert found["p"] == pytest.approx(exact, abs=0.015)
    interval = stats.t.interval(0.95, 9, blocks.mean(), stats.sem(blocks))
    assert (found["low"], found["high"]) == pytest.approx(interval, abs=0.03)


def test_retrieval_counts_as_a_loop_does(random, monkeypatch):
    monkeypatch.setattr("vcflow_core.evaluation.retrieval.BLOCK", 10)
    truth = random.standard_normal((23, 2, 4))
    predicted = truth + random.standard_normal(truth.shape)
    cosine = [[(a * b).sum() / np.linalg.norm(b) for b in truth] for a in predicted]
    beaten = np.array([sum(row[n] > other for other in row) for n, row in enumerate(cosine)])
    found = retrieval(cosines(predicted, 2 * truth + 1, mean=1, spread=2))
    assert found["retrieval_top1"]["value"] == pytest.approx((beaten == 22).mean())
    assert found["retrieval_2way"]["value"] == pytest.approx(beaten.mean() / 22)
    constant = retrieval(cosines(0 * predicted, truth))
    assert [score["value"] for score in constant.values()] == pytest.approx([1 / 23, 0.5])


def test_a_score_that_the_truth_does_not_enter_has_no_p(random):
    own = random.random(60)  # in blocks of unequal length
    (score,) = score_in_blocks(60, lambda rows: {"smooth": own[rows, None]}).values()
    assert (score["shuffled"], score["p"]) == (score["value"], None)


def test_overlap_is_the_jaccard_index(random):
    ours, true = random.random((2, 3, 40)) < 0.4
    np.testing.assert_allclose(
        iou(ours, true), [[jaccard_score(b, a) for b in true] for a in ours], rtol=1e-6
    )


def test_p_is_uniform_and_intervals_cover_under_the_null_with_shared_scenes(random, monkeypatch):
    monkeypatch.setattr("vcflow_core.evaluation.blocks.DRAWS", 499)
    p, covered = [], []
    for _ in range(400):
        scenes = (np.repeat(random.standard_normal((22, 4)), 3, axis=0)[1:63] for _ in range(2))
        ours, true = scenes
        (score,) = score_in_blocks(
            62, lambda rows, a=ours, b=true: {"dot": a[rows] @ b[rows].T}
        ).values()
        p.append(score["p"])
        covered.append(score["ci95"][0] <= 0 <= score["ci95"][1])
    assert stats.kstest(p, "uniform").pvalue > 0.01
    assert 0.02 < np.mean(np.array(p) <= 0.05) < 0.09
    assert np.mean(covered) > 0.89


@pytest.mark.parametrize("simulated", [False, True])
def test_the_summary_averages_folds_and_adds_the_papers_figures_on_cc2017(simulated):
    def result(subject, ssim, minutes=0):
        scores = {"ssim": {"value": ssim, "shuffled": 0.1}}
        about = {
            "stimuli": [f"test{n}" for n in range(1, 6)],
            "clips": 1200,
            "calibration_minutes": minutes,
            "simulated": simulated,
        }
        about |= {
            "subject": subject,
            "trained_on": ["x", "y"],
            "method": "vcflow",
            "retrieved": False,
            "preset": "small",
        }
        return Result(
            "", {"metrics": scores, "published_protocol": scores, **about}, pd.DataFrame(), None
        )

    rows = table([result("sub1", 0.2), result("sub2", 0.4)]).to_dict("records")
    ssim = {
        (row["task"], row["method"]): row["ssim"] for row in rows if row["protocol"] != "metrics"
    }
    assert (
        ssim["x,y->sub1", "VCFlow"],
        ssim["average", "VCFlow"],
        ssim["average", "shuffled"],
    ) == (0.2, 0.3, 0.1)
    assert ssim.get(("x,y->sub2", "VCFlow, in the paper")) == (None if simulated else 0.424)
    calibrated = set(table([result("sub1", 0.2, 8.0)]).method)
    assert calibrated == {"VCFlow, with 8 min of calibration", "shuffled"}


@pytest.fixture
def folders(tmp_path):
    """True clips as mp4, and the same at half the size and frame rate as gif."""
    for name in ("truth", "decoded"):
        (tmp_path / name).mkdir()
    for clip in range(10):
        levels = 20 * clip + 8 * np.arange(4)
        files.video(
            tmp_path / f"truth/clip{clip}.mp4", files.greys(levels.repeat(2), (48, 64)), fps=4
        )
        first, *rest = map(Image.fromarray, files.greys(levels, (24, 32)))
        first.save(
            tmp_path / f"decoded/clip{clip}.gif", save_all=True, append_images=rest, duration=100
        )
    return tmp_path / "truth", tmp_path / "decoded"


def test_any_methods_clips_are_resampled_and_scored(folders, models, tmp_path, capsys):
    judges = models["evaluation"] | {"video_classifier": tiny.videomae(tmp_path / "videomae")}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump({"evaluation": judges}))
    options = ["--out", str(tmp_path / "m.json"), "--configfile", str(tmp_path / "tiny.yaml")]
    assert main(["score", *map(str, folders), *options]) == 0
    found = json.loads((tmp_path / "m.json").read_text())
    assert (found["clips"], found["frames"], found["size"]) == (10, 4, [24, 32])
    assert found["metrics"]["psnr"]["value"] > 45 > 20 > found["metrics"]["psnr"]["shuffled"]
    assert found["metrics"]["motion"]["value"] > 0.98
    assert set(found["published_protocol"]) == set(found["metrics"]) - {"motion"}
    assert "frame_50way" in capsys.readouterr().out


def test_unpaired_files_are_an_error(folders):
    (folders[1] / "clip3.gif").rename(folders[1] / "extra.gif")
    with pytest.raises(UserError, match=r"(?s)1 unpaired.*clip3\.mp4.*1 unpaired.*extra\.gif"):
        score_videos(*folders)
