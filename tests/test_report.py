"""The pages, in a real browser, and the methods paragraph."""

import io
import math
import re
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest
import study
import yaml
from conftest import MARKUP
from playwright.sync_api import expect, sync_playwright

from vcflow_core.config import load_settings
from vcflow_core.decoding.page import write_report
from vcflow_core.evaluation import film
from vcflow_core.evaluation.curves import training_curves
from vcflow_core.evaluation.outlines import flat_cortex
from vcflow_core.evaluation.prose import Scans, methods_text
from vcflow_core.evaluation.references import HCP, REFERENCES
from vcflow_core.generation.files import write_clips
from vcflow_core.methods.predictions import Predictions
from vcflow_core.stages import summarise
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.files import write_json
from vcflow_core.support.store import writing

HOSTILE = f"</script><!-- {MARKUP}"
SERIES = Scans(series=True, betas=False, with_confounds=False)
# The grey level at the middle of the frame that is on screen.
GREY = """video => {
    const pen = document.createElement("canvas").getContext("2d");
    pen.drawImage(video, 0, 0, 3, 3);
    return pen.getImageData(1, 1, 1, 1).data[0];
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, path):
    """On a narrow screen, which it must fit, with no request and no error."""
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 740})
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(path.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert [url for url in requested if not url.startswith(("data:", "blob:"))] == [path.as_uri()]
    assert not errors
    page.close()


def find(page, text):
    page.locator("#search").clear()
    page.keyboard.type(text)
    return page.locator("#list button")


def score(value, shuffled=0.5, p=0.001):
    interval = [value - 0.02, value + 0.02]
    return {"value": value, "ci95": interval, "shuffled": shuffled, "p": p, "chance": None}


def result(subject="sub1", settings=None, **changes):
    """As metrics.json."""
    stated = load_settings(settings or {}).model_dump(mode="json")
    models = "clip", "vae", "frame_classifier", "stable_diffusion"
    return {
        "subject": subject,
        "method": stated["method"],
        "trained_on": ["x", "y"],
        "pretrained_on": [],
        **dict.fromkeys(["subject_specific", "retrieved", "simulated"], False),
        "preset": "small",
        "calibration_minutes": 0,
        "stimuli": ["film"],
        "clips": 100,
        "repeats": 1,
        "excluded": [],
        "baselines": {"ridge": {}},
        "models": {role: {"name": f"hub/{role}"} for role in models},
        "versions": {},
        "settings": stated,
        "inputs": [],
    } | changes


def write_fold(folder, ours, ridge, **changes):
    """The files of one fold that a summary reads."""
    folder.mkdir()
    write_json(folder / "metrics.json", result(metrics=ours, published_protocol=ours, **changes))
    theirs = dict.fromkeys(["metrics", "published_protocol"], ridge)
    write_json(folder / "baselines.json", {"baselines": {"ridge": theirs}})
    each = {f"{p}{name}": s["value"] for name, s in ours.items() for p in ("", "published_")}
    scores = pd.DataFrame({"video": "film", "clip": range(100), **each})
    scores.to_csv(folder / "scores.tsv", sep="\t", index=False)
    return folder / "metrics.json"


def test_a_folds_report_plays_finds_a_clip_by_a_word_and_opens_its_details(finished, browser):
    results = finished / "results/sub1"
    with opened(browser, results / "report.html") as page:
        assert page.title() == "VCFlow: sub1 (simulated)"
        page.click("#play")
        page.wait_for_function("document.querySelector('video').currentTime > 0.2")
        page.click("#play")
        shape = page.locator("video").evaluate("v => [v.videoWidth / v.videoHeight, v.duration]")
        assert shape == pytest.approx([2, 24], abs=0.1)

        assert find(page, "zebra").count() == 0
        find(page, "bold").nth(7).click()
        expect(page.locator("#name")).to_contain_text("0:14")
        assert page.inner_text("#true_caption") == MARKUP
        psnr = page.locator("#numbers tr", has_text="psnr").locator("td").last.inner_text()
        assert float(psnr) == pytest.approx(study.table(results / "scores.tsv").psnr[7], abs=1e-3)
        closest = study.table(results / "matches.tsv").query("clip == '0007'").iloc[0]
        named = f"{closest.source}, clip {closest.source_clip}"
        assert page.locator("#matches li").first.inner_text().splitlines()[0] == named
        assert page.locator("#cortex text").all_text_contents() == list(VISUAL_AREAS)
        page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.parametrize("video", [True, False])
def test_a_scans_report_keeps_picture_time_and_details_together(tmp_path, browser, video):
    numbers, captions = [0, 1, 40, 41], ["a cat", "scattered rocks", HOSTILE, "two cats"]
    with writing(tmp_path / "predictions") as store:
        store.append(evidence=np.eye(len(VISUAL_AREAS))[:4], probabilities=np.eye(4)[:, :1])
        clips = zip(numbers, captions, [0.6, 0.7, 0.5, 0.95], strict=True)
        store.attrs["clips"] = [{"number": n, "caption": c, "confidence": p} for n, c, p in clips]
        store.attrs["concepts"] = [MARKUP]
    predicted, folder = Predictions(tmp_path / "predictions"), tmp_path / "scan"
    folder.mkdir()
    frames = [np.full((3, 16, 16, 3), 60 * row, np.uint8) for row in range(4)]
    if video:
        list(write_clips(predicted, frames, folder / "clips", folder / "masks"))
    model = SimpleNamespace(**result(), generation={"generator": "blurry"})
    about = {"name": MARKUP, "model": model, "repeats": 1, "calibrated": False, "excluded": []}
    write_report(folder, predicted, {MARKUP: [0.1, 0.2, 0.3, math.nan]}, None, **about)

    with opened(browser, folder / "report.html") as page:
        assert find(page, "Cat").all_inner_texts() == ["0:00 a cat", "1:22 two cats"]
        assert find(page, "81").count() == 1
        find(page, "1:21").click()
        expect(page.locator("#caption")).to_have_text(HOSTILE)
        assert page.locator("#numbers td").all_inner_texts() == [MARKUP, "0.300"]
        assert page.inner_text("#strongest") == "Most: V3 (1.00)"
        assert page.locator("video").count() == video
        if video:
            page.wait_for_function(f"Math.abs(({GREY})(document.querySelector('video')) - 120) < 9")
        page.select_option("#order", label="highest confidence")
        assert find(page, "").first.inner_text() == "1:22 two cats"
        assert page.title() == f"VCFlow: {MARKUP}"


def test_the_summary_says_who_is_ahead_and_bold_marks_the_best(tmp_path, browser):
    ridge = {"ssim": score(0.7), "video_2way": score(0.6)}
    first = {"ssim": score(0.5, p=0.4), "video_2way": score(0.9)}
    second = {"ssim": score(0.8), "video_2way": score(0.7)}
    folds = [
        write_fold(tmp_path / "a", first, ridge, calibration_minutes=8),
        write_fold(tmp_path / "b", second, ridge, calibration_minutes=3, subject=MARKUP),
    ]
    baselines = [path.with_name("baselines.json") for path in folds]
    summarise.run(folds, tmp_path / "summary.tsv", tmp_path / "summary.html", ["", ""], baselines)
    with opened(browser, tmp_path / "summary.html") as page:
        verdict = page.inner_text("#verdict")
        assert re.search("shuffled on 1 of 2 scores.* 1 of the 2 .* behind ridge on ssim", verdict)
        assert "30.0 points above shuffled; reliably above it in 2 of 2 people" in verdict
        assert "Behind the best baseline, ridge, on average; ahead in 1 of 2 people" in verdict
        assert page.locator("#metrics b").all_inner_texts() == ["0.700", "0.800"]
        assert page.locator("td a").all_inner_texts()[:2] == ["sub1", MARKUP]


def test_an_experiments_page_lists_the_differences_that_its_test_supports(tmp_path, browser):
    main = {"ssim": score(0.6, p=0.2), "psnr": score(9)}
    folds = [
        write_fold(tmp_path / "own", main | {"ssim": score(0.61)}, {}, subject_specific=True),
        write_fold(tmp_path / "main", main, {}),
    ]
    summarise.run(folds, tmp_path / "table.tsv", tmp_path / "table.html", ["own", ""])
    with opened(browser, tmp_path / "table.html") as page:
        assert page.locator("#variants p").all_inner_texts() == ["+0.010 ssim 0.010 to 0.010"]
        assert page.inner_text(".label").endswith("Trained on the person decoded: own for sub1.")
        said = "which may be luck .* Behind the best variant, own, but within this score"
        assert re.search(said, page.inner_text("#verdict"))


def test_a_film_of_noise_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr(film, "MOST_BYTES", 200_000)
    noise = np.random.default_rng(0).integers(256, size=(40, 1, 1, 192, 192, 3), dtype=np.uint8)
    encoded = film.encode_film(noise, len(noise))
    assert len(encoded) < 1.2 * film.MOST_BYTES
    with av.open(io.BytesIO(encoded)) as container:
        assert container.duration == 80 * av.time_base


def test_the_areas_are_labelled_in_their_order_on_the_cortex():
    x, y = ({area.name: area.label[axis] for area in flat_cortex().areas} for axis in (0, 1))
    assert x["MT"] < x["V4"] < x["V2"] < x["V1"]
    assert y["V6"] < y["MT"] < y["FFC"]


@pytest.mark.parametrize(("weight", "unpaired"), [(1, True), (0, False)])
def test_curves_have_the_chance_of_their_own_batches_and_note_a_loss_without_pairs(
    tmp_path, weight, unpaired
):
    losses = {"align": 1.0, "subject": 0.5, "motion": 0.7}
    for half in ("encoder", "decoder"):
        (tmp_path / half).mkdir()
        record = {"epoch": 1, "validation_loss": 1, "training": losses, "validation": losses}
        write_json(tmp_path / half / "history.json", [record])
    fold = result(settings={"encoder": {"losses": {"generic": weight}}})
    found = training_curves(tmp_path, fold, {"training": 160, "validation": 20})
    assert found["unpaired"] == unpaired
    assert [curve.chance for curve in found["curves"]["encoder"]] == [
        {"training": math.log(16), "validation": math.log(10)},
        {"both": math.log(2)},
        {},
    ]


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({}, "None of the decoded person's data", "pretrained on"),
        ({"pretrained_on": ["a`b"]}, "pretrained on `` a`b `` and trained on `x` and `y`", "Wen"),
        ({"calibration_minutes": 8}, "calibrated on 8.0 minutes", "None of the"),
        ({"subject_specific": True}, "subject-specific", "None of the"),
        ({"retrieved": True}, "not generated but retrieved", "VAE decodes"),
        ({"settings": {"method": "ridge"}}, "decoder was ridge regression", "epochs"),
        ({"settings": {"fmri": {"lag_seconds": 4}}}, "lag of 4 s", "AnimateDiff"),
        ({"settings": {"encoder": {"sara": {"enabled": False}}}}, "`align`, `prior`", "Adapter"),
        ({"inputs": [{"path": "/d/video_fmri_dataset/stimuli/seg1.mp4"}]}, "cc2017", "NSF"),
        ({"inputs": [{"path": "/d/sub-01_NSD.hdf5"}]}, "NSF IIS-1822683", "cc2017"),
    ],
)
def test_the_methods_are_this_runs_and_list_what_they_cite(changes, said, unsaid):
    text = methods_text(result(**changes), SERIES)
    assert said in text
    assert unsaid not in text
    assert HCP in text
    paragraph, _, listed = text.partition("## References")
    cited = sorted(set(re.findall(r"\w+ et al\., \d{4}", paragraph)))
    assert listed.strip().splitlines() == [f"- {REFERENCES[name]}" for name in cited]


def test_the_citation_file_names_the_paper_that_the_methods_cite():
    (paper,) = yaml.safe_load((study.ROOT / "CITATION.cff").read_text())["references"]
    assert paper["title"].lower() in REFERENCES["Lu et al., 2026"].lower()
    assert paper["url"] in REFERENCES["Lu et al., 2026"]
