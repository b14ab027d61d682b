import argparse
import contextlib
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import study
import torch
from hypothesis import given
from hypothesis import strategies as st
from timm.models.vision_transformer import VisionTransformer

from benchmarks.inputs import training_set, write_samples
from vcflow_core.api import UserError, flat_map
from vcflow_core.config import load_settings
from vcflow_core.datasets.samples import TrainingSet
from vcflow_core.datasets.split import split_clips
from vcflow_core.model.losses import weighted_sum
from vcflow_core.settings import Execution, Validation
from vcflow_core.stages import sample_prior
from vcflow_core.stages import train_encoder as encoder_stage
from vcflow_core.support.files import read_json
from vcflow_core.support.store import Store
from vcflow_core.training.cohort import Cohort
from vcflow_core.training.fit_decoder import blend_with_ridge
from vcflow_core.training.fit_encoder import load_encoder, train_encoder
from vcflow_core.training.fmri_pte import start_from_pte
from vcflow_core.training.loop import fit
from vcflow_core.training.prior_samples import TOKENS, encode, weigh
from vcflow_core.training.random_networks import build, random_batch, shapes_of
from vcflow_core.training.step import Step, start_accelerator
from vcflow_core.training.update import Update

SETTINGS = load_settings(study.SIZES)
SHAPES = shapes_of(SETTINGS)
VALIDATION = Validation(share=0.1, gap_seconds=20)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=12).filter(lambda n: sum(n) > 40))
def test_validation_clips_are_20_s_clear_of_training_clips(lengths):
    video = np.repeat(np.arange(len(lengths)), lengths)
    training, validation = split_clips(video, np.arange(len(video)), VALIDATION)
    same_video = video[training][:, None] == video[validation]
    assert (np.abs(training[:, None] - validation)[same_video] > 10).all()
    assert len(validation) == pytest.approx(0.1 * len(video), rel=0.15)
    assert len(training) > 0.4 * len(video)


def test_too_few_clips_are_refused():
    with pytest.raises(UserError, match="12 clips are too few"):
        split_clips(np.zeros(12, int), np.arange(12), VALIDATION)


def cohort_of(folder, seen, validation_shift=0):
    """From each subject's stimuli, one for each run. A sample holds its subject and its clip."""
    for subject, stimuli in enumerate(seen):
        runs = []
        for stimulus in stimuli:
            bold = np.random.default_rng(subject).standard_normal((40, 8921), np.float32)
            bold[:, 0], bold[:, 1] = subject, 40 * "ab".index(stimulus) + np.arange(40)
            bold[36:, 2:] += validation_shift
            runs.append(bold)
        clips = [[(name, n) for n in range(40)] for name in stimuli]
        write_samples(folder / f"{subject}.zarr", np.concatenate(runs), clips)
    return Cohort(training_set([folder / f"{n}.zarr" for n in range(len(seen))], VALIDATION))


def test_an_epoch_takes_no_more_showings_of_a_clip_than_it_is_allowed(tmp_path):
    cohort, random = cohort_of(tmp_path, ["aaa"] * 6), np.random.default_rng(0)
    for showings, expected in ((4, 4), (12, 12), (None, 18)):
        sizes = SETTINGS.training.encoder.model_copy(update={"showings": showings})
        draws = cohort.draws(cohort.samples.training, sizes, random, None)
        assert sum(draw.samples.size for draw in draws) == expected * len(cohort.samples.training)
        assert len({subject for draw in draws for subject in draw.subjects}) == 6


def test_the_epoch_of_lowest_validation_loss_is_restored(tmp_path, monkeypatch):
    cohort, (encoder, _) = cohort_of(tmp_path, ["a"]), build(SETTINGS, SHAPES)
    cohort.per_clip["last"] = np.random.default_rng(0).random((40, *SHAPES["last"]), np.float32)
    losses, weights = iter([3.0, 1.0, 2.0]), []

    def scripted(model, _):
        weights.append(model.brain.project.weight.detach().clone())
        return next(losses)

    monkeypatch.setattr("vcflow_core.training.loop.validation_loss", scripted)
    schedule = SETTINGS.training.encoder.model_copy(update={"epochs": 3})
    fit(encoder, cohort, schedule, 0, tmp_path, Execution())
    assert [torch.equal(encoder.brain.project.weight, w) for w in weights] == [False, True, False]


def test_an_epoch_pairs_subjects_on_the_same_clips_and_uses_every_repeat(tmp_path):
    cohort = cohort_of(tmp_path, ["aab", "a", "b"])
    draws = cohort.draws(
        cohort.samples.training,
        SETTINGS.training.encoder,
        np.random.default_rng(0),
        SETTINGS.contrast,
    )
    for draw, batch in zip(draws, cohort.batches(draws), strict=True):
        assert len(set(draw.clips)) == len(draw.clips)
        assert (batch["bold"][..., 0] == batch["subject"][:, None]).all()
        assert (batch["bold"][..., 1] == torch.tensor(draw.clips)).all()
    wanted = {
        n
        for clip in cohort.samples.training
        for each in cohort.samples.repeats[clip].values()
        for n in each
    }
    assert {n for draw in draws for n in draw.samples.ravel()} == wanted


def test_clips_in_rare_company_are_still_contrasted_with_others(tmp_path):
    cohort, random = cohort_of(tmp_path, ["a"] * 6), np.random.default_rng(0)
    for viewers in cohort.samples.repeats.values():
        for subject in random.choice(6, 3, replace=False):
            del viewers[subject]
    draws = cohort.draws(cohort.samples.training, SETTINGS.training.encoder, random, None)
    assert min(len(draw.clips) for draw in draws) >= 4


def test_validation_clips_reach_neither_the_weights_nor_the_statistics(tmp_path):
    schedule, states = SETTINGS.training.encoder.model_copy(update={"epochs": 1}), []
    for shift in (0, 5):
        (folder := tmp_path / str(shift)).mkdir()
        cohort, random = cohort_of(folder, ["a", "a"], shift), np.random.default_rng(0)
        assert cohort.samples.validation.tolist() == [36, 37, 38, 39]
        for name in ("last", "latents"):
            cohort.per_clip[name] = random.standard_normal((40, *SHAPES[name]), np.float32)
            cohort.per_clip[name][cohort.samples.validation] += shift
        sizes = SETTINGS.encoder, SETTINGS.contrast, schedule
        train_encoder(folder / "out", folder, cohort, *sizes, 0, None, Execution())
        cohort.per_sample["tokens"] = np.zeros((80, *SHAPES["last"]), np.float32)
        blend_with_ridge(decoder := build(SETTINGS, SHAPES)[1], cohort)
        states.append(
            load_encoder(folder / "out").state_dict() | {"blend": decoder.blend.coefficients}
        )
    assert len({path.read_text() for path in tmp_path.glob("*/out/history.json")}) == 2
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_the_blend_follows_the_code_where_that_is_the_better_guess(tmp_path):
    cohort, (_, decoder) = cohort_of(tmp_path, ["a"]), build(SETTINGS, SHAPES)
    signal = np.sin(np.arange(40, dtype=np.float32))
    signal -= signal[cohort.samples.training].mean()
    cohort.per_sample["bold"] = 3 + np.outer(signal, np.ones(8921, np.float32))  # not centred
    cohort.per_sample["tokens"] = np.zeros((40, *SHAPES["last"]), np.float32)
    cohort.per_clip["latents"] = np.multiply.outer(signal, np.ones(SHAPES["latents"], np.float32))
    blend_with_ridge(decoder, cohort)
    with torch.no_grad():
        found = decoder.predict(*(torch.tensor(cohort.per_sample[n]) for n in ("bold", "tokens")))
    assert decoder.blend.share > 0.9
    np.testing.assert_allclose(found["latents"].flatten(1).mean(dim=1), signal, atol=0.2)


def test_a_compiled_model_takes_the_same_step(monkeypatch):
    traced = []
    monkeypatch.setattr(  # a backend that needs no C++ compiler
        torch, "compile", partial(torch.compile, backend=lambda graph, _: traced.append(1) or graph)
    )

    def losses(compiled):
        encoder, _ = build(SETTINGS, SHAPES)
        update = Update(encoder, SETTINGS.training.encoder, Execution(compile=compiled))
        return [update(random_batch(SETTINGS, SHAPES, 3), encoder.loss_weights) for _ in range(2)]

    torch.testing.assert_close(losses(True), losses(False))
    assert len(traced) == 1  # one graph, traced once


def test_a_loss_that_is_not_finite_stops_training_by_name(tmp_path):
    cohort, (encoder, _) = cohort_of(tmp_path, ["a"]), build(SETTINGS, SHAPES)
    cohort.per_clip["last"] = np.full((40, *SHAPES["last"]), np.nan, np.float32)
    with pytest.raises(UserError, match=r"epoch 1 .* not finite: align.*learning_rate"):
        fit(encoder, cohort, SETTINGS.training.encoder, 0, tmp_path, Execution())


def gradients(clips, micro_batch=None, accelerator=None):
    found = {}
    for half, model in enumerate(build(SETTINGS, SHAPES)):
        step = Step(model, micro_batch)
        step = accelerator.prepare(step) if accelerator else step
        total = weighted_sum(step(random_batch(SETTINGS, SHAPES, clips)), model.loss_weights)
        (total * (accelerator.num_processes if accelerator else 1)).backward()
        found |= {f"{half} {n}": p.grad for n, p in model.named_parameters() if p.requires_grad}
    return found


def test_micro_batches_leave_the_gradients_as_they_are():
    torch.testing.assert_close(gradients(5, micro_batch=2), gradients(5), rtol=1e-3, atol=1e-5)


def test_two_ranks_give_the_gradients_of_one_process_on_the_joined_batch(tmp_path):
    launcher = ["torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    subprocess.run(
        [sys.executable, "-m", *launcher, "--nproc-per-node", "2", __file__, tmp_path],
        check=True,
        env=study.with_root(),
    )
    for clips in (5, 1):  # shared unevenly, and too few to go round
        for rank in (0, 1):
            shared = torch.load(tmp_path / f"{clips}-{rank}.pt")
            torch.testing.assert_close(shared, gradients(clips), rtol=1e-3, atol=1e-5)


def pte_checkpoint(path, depth=1):
    """An MAE encoder with fMRI-PTE's names, and a pickled object beside it."""
    mae = VisionTransformer(256, 64, 1, 0, embed_dim=16, depth=depth, num_heads=2).eval()
    state = mae.state_dict() | {"decoder_pred.weight": torch.ones(2)}
    weights = {f"module.transformer.{name}": tensor for name, tensor in state.items()}
    torch.save({"model": weights, "config": argparse.Namespace(size=1)}, path)
    return mae


def test_the_vit_starts_from_an_fmri_pte_checkpoint(tmp_path, caplog):
    mae, vit = pte_checkpoint(tmp_path / "pte.pth"), build(SETTINGS, SHAPES)[0].brain.vit
    with caplog.at_level("INFO", "vcflow"):
        start_from_pte(vit, tmp_path / "pte.pth")
    assert "loaded 18 tensors" in caplog.text
    bold = torch.randn(2, 8921)
    tokens = mae._pos_embed(mae.patch_embed(torch.from_numpy(flat_map(bold.numpy()))[:, None]))
    expected = mae.norm(mae.blocks(tokens[:, [0, *(1 + vit.patches.kept).tolist()]]))
    torch.testing.assert_close(vit(bold), expected, rtol=1e-3, atol=2e-3)


def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path):
    vit, path = build(SETTINGS, SHAPES)[0].brain.vit, tmp_path / "pte.pth"
    pte_checkpoint(path, depth=2)
    with pytest.raises(UserError, match=r"does not fit.*blocks\.1"):
        start_from_pte(vit, path)
    path.write_bytes(b"something else")
    with pytest.raises(UserError, match="not readable as an fMRI-PTE checkpoint"):
        start_from_pte(vit, path)


def test_objects_in_a_checkpoint_are_never_run(tmp_path):
    class Marks:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    pte_checkpoint(path := tmp_path / "pte.pth")
    torch.save({"model": torch.load(path, weights_only=False)["model"], "extra": Marks()}, path)
    with contextlib.suppress(UserError):
        start_from_pte(build(SETTINGS, SHAPES)[0].brain.vit, path)
    assert not (tmp_path / "ran").exists()


if __name__ == "__main__":
    shared = start_accelerator()
    assert shared.num_processes == 2
    for count in (5, 1):
        torch.save(gradients(count, 2, shared), f"{sys.argv[1]}/{count}-{shared.process_index}.pt")


def test_cross_fitted_tokens_come_from_an_encoder_that_never_saw_their_clip(finished, tmp_path):
    fold = read_json(finished / "results/sub1/fold.json")
    samples, clip = ([finished / path for path in fold[name]] for name in ("samples", "clip"))
    data = samples, finished / fold["selection"], clip
    schedule = SETTINGS.training.encoder.model_copy(update={"epochs": 1})
    sizes = SETTINGS.encoder, SETTINGS.contrast, schedule, 0, Execution()
    whole, halves = finished / "results/sub1/model/encoder", [tmp_path / "0", tmp_path / "1"]
    for half, out in enumerate(halves):
        encoder_stage.run(*data, out, Path(tempfile.mkdtemp(dir=tmp_path)), *sizes, half=half)
    sample_prior.run(whole, *data, tmp_path / "prior", halves)

    learnt, stored = TrainingSet(*data[:2]), Store(tmp_path / "prior" / TOKENS)["values"]
    targets = learnt.targets(clip, "last")
    for folder, seen, unseen in zip(
        [*halves, whole],
        [*learnt.halves, learnt.training],
        [*learnt.halves[::-1], learnt.validation],
        strict=True,
    ):
        encoder, rows = load_encoder(folder), learnt.of(unseen)[0]
        mean = targets[seen].astype(float).mean(axis=0)
        np.testing.assert_allclose(encoder.standard["last"].mean, mean, atol=1e-4)
        expected = encode(encoder, weigh(encoder, learnt.window[rows]))
        np.testing.assert_allclose(stored[rows], expected, atol=5e-3)
