"""The encoding model and what is built on it, on a small linear-Gaussian cohort."""

import numpy as np
import pytest
import torch
from safetensors.torch import load, save
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge
from torch import Tensor

from vcflow_core.generation.library import _tiled, transfer_layout
from vcflow_core.linear import encoding
from vcflow_core.linear.encoding import EncodingModel, clip_weights, fit_encoding_model
from vcflow_core.linear.posterior import LEAST_STRUCTURE, caption_ranks, structure
from vcflow_core.methods.matching import search
from vcflow_core.support.store import Store, writing

VERTICES, FEATURES, TRAINING_CLIPS, TEST_CLIPS = 600, 12, 150, 300


class Cohort:
    """People who share most of a linear map from features to smooth response patterns."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.features = self.normal(TRAINING_CLIPS + TEST_CLIPS, FEATURES)
        self.patterns = self.normal(20, VERTICES) / 5
        self.tuning = (self.normal(FEATURES, 20) + 0.5 * self.normal(4, FEATURES, 20)) / 8

    def normal(self, *shape: int) -> Tensor:
        return torch.from_numpy(self.random.standard_normal(shape, np.float32))

    def respond(self, people: np.ndarray | int, clips: np.ndarray) -> Tensor:
        signal = (self.features[clips, None] @ self.tuning[people])[:, 0]
        smooth = (signal + self.normal(len(clips), 20)) @ self.patterns
        return smooth + 0.3 * self.normal(len(clips), VERTICES)

    def fit(self, people: np.ndarray, clips: np.ndarray) -> EncodingModel:
        responses, rows = self.respond(people, clips), np.arange(len(clips))
        return fit_encoding_model(
            lambda rows: responses[rows], rows, people, clips, lambda rows: self.features[rows]
        )

    def identify(self, model: EncodingModel, repeats: int) -> tuple[Tensor, Tensor]:
        """Each new clip's 2-way accuracy and confidence, for a new person."""
        clips = TRAINING_CLIPS + np.arange(TEST_CLIPS)
        responses = torch.stack([self.respond(3, clips) for _ in range(repeats)]).mean(dim=0)
        signals, counts = model.response_signals(responses), torch.full((TEST_CLIPS,), repeats)
        scores = model.scores(signals, counts, model.clip_signals(self.features[clips]))
        accuracy = (scores.diag()[:, None] > scores).sum(dim=1) / (TEST_CLIPS - 1)
        return accuracy, model.confidence(signals, counts)


@pytest.fixture(scope="module")
def fitted() -> tuple[Cohort, EncodingModel]:
    cohort = Cohort()
    people, clips, _ = np.indices((3, TRAINING_CLIPS, 2)).reshape(3, -1)
    return cohort, cohort.fit(people, clips)


@pytest.mark.parametrize("repeats", [1, 3])
def test_scores_are_gaussian_log_likelihood_ratios(repeats: int) -> None:
    normal, rank = Cohort().normal, 6
    within = normal(200, rank) @ normal(rank, rank)
    residuals = torch.cat([within + normal(200, rank), within + 2 * normal(200, rank)])
    trial, noise = within.T @ within / 200, residuals.T @ residuals / 400
    predicted, response = normal(10, rank), normal(1, rank)
    model = EncodingModel(rank, 1, 1)
    model.filters, model.trial_share = encoding._filters(predicted, residuals, trial)

    signals = model.response_signals(response)
    found = model.scores(signals, torch.tensor([repeats]), predicted @ model.filters)

    shrinkage = encoding.SHRINKAGE * noise.trace() * torch.eye(rank)
    density = multivariate_normal(cov=noise + shrinkage - trial + trial / repeats).logpdf
    expected = density(response - predicted) - density(response)
    np.testing.assert_allclose(found[0], expected, atol=1e-3)


def test_confidence_is_calibrated_for_a_new_person(fitted: tuple[Cohort, EncodingModel]) -> None:
    cohort, model = fitted
    single, averaged = cohort.identify(model, 1), cohort.identify(model, 3)
    assert averaged[0].mean() > single[0].mean() > 0.7
    for accuracy, confidence in (single, averaged):
        assert abs(confidence.mean() - accuracy.mean()) < 0.04
        unsure, _, sure = accuracy[confidence.argsort()].chunk(3)
        assert sure.mean() > unsure.mean()


@pytest.mark.parametrize("people", [1, 3])
def test_fits_when_every_clip_is_seen_once(people: int) -> None:
    cohort, clips = Cohort(), np.arange(TRAINING_CLIPS)
    model = cohort.fit(clips * people // TRAINING_CLIPS, clips)
    assert cohort.identify(model, 3)[0].mean() > 0.7


def test_evidence_adds_up(fitted: tuple[Cohort, EncodingModel]) -> None:
    cohort, model = fitted
    responses, repeats = cohort.respond(3, np.arange(5)), torch.ones(5)
    signals = model.response_signals(responses)
    decoded = model.posterior(signals, repeats, model.training_signals) @ model.training_signals
    expected = model.scores(signals, repeats, decoded) - model.scores(0 * signals, repeats, decoded)
    torch.testing.assert_close(model.evidence(responses, repeats).sum(dim=1), expected.diag())


def test_noise_has_no_evidence(fitted: tuple[Cohort, EncodingModel]) -> None:
    cohort, model = fitted
    scan = cohort.respond(3, np.arange(100))
    assert (structure(scan, model.patterns) > LEAST_STRUCTURE).all()
    scrambled = scan[:, cohort.random.permutation(VERTICES)]
    for null in (cohort.normal(*scan.shape), scrambled, 0 * scan, 0 * scan + 1):
        assert (structure(null, model.patterns) < LEAST_STRUCTURE).all()


@pytest.mark.parametrize("count", [3, 12, TRAINING_CLIPS])
def test_any_size_of_study_survives_safetensors(count: int) -> None:
    model = Cohort().fit(np.zeros(count, int), np.arange(count))
    copy = EncodingModel.from_state(load(save(model.state_dict())))
    torch.testing.assert_close(copy.state_dict(), model.state_dict())


def test_clip_weights_go_from_the_posterior_to_linear_regression():
    normal = Cohort().normal
    candidates, values, signals = normal(4000, 3), normal(4000, 2), normal(1, 3)
    values += candidates[:, :2]
    precision, broad = torch.full((1, 3), 2.0), torch.rand(1, 4000).softmax(dim=1)
    torch.testing.assert_close(clip_weights(broad, signals, precision, candidates), broad)
    # Noise of variance 1/2 on the inputs is a ridge penalty of n/2.
    expected = Ridge(2000).fit(candidates, values).predict(signals.numpy())
    found = clip_weights(torch.eye(4000)[:1], signals, precision, candidates) @ values
    np.testing.assert_allclose(found, expected, atol=0.05)


@pytest.mark.parametrize(("precision", "tiles"), [(100, 1), (0.05, 4)])
def test_one_clip_is_shown_only_where_it_is_close(tmp_path, precision, tiles):
    signals = Cohort().normal(200, 8)
    with writing(tmp_path / "store") as store:
        store.append(signal=signals[7:8].numpy(), precision=np.full((1, 8), precision, "f4"))
        store.append(pooled=np.zeros((1, 8), "f4"), temperature=np.ones(1, "f4"))
    (match,) = search(Store(tmp_path / "store"), 5 + signals, signals)
    posterior = (-precision / 2 * (signals - signals[7]).square().sum(dim=1)).softmax(dim=0)
    assert match.closest == pytest.approx({c: float(posterior[c]) for c in match.closest}, abs=1e-4)
    assert (next(iter(match.closest)), match.shown[0], len(set(match.shown))) == (7, 7, tiles)


def test_a_mosaic_is_in_reading_order() -> None:
    clips = np.arange(0, 200, 50, np.uint8).reshape(4, 1, 1, 1, 1) + np.zeros((2, 16, 16, 3), "u1")
    corners = 255 * _tiled(clips)[0, 0, ::15, ::15]
    torch.testing.assert_close(corners, torch.tensor([[0.0, 50], [100, 150]]))


def test_transfer_takes_the_layout_and_keeps_the_detail() -> None:
    stripes = 0.1 * (-1) ** torch.arange(96).expand(2, 3, 96, 96)
    colour = torch.tensor([0.2, 0.0, -0.2])[:, None, None]

    def gradient(side: int) -> Tensor:
        return (torch.linspace(0.35, 0.65, side)[:, None] + colour).expand(2, 3, side, side)

    found = transfer_layout(0.8 + stripes, gradient(64))
    torch.testing.assert_close(found, gradient(96) + stripes, atol=0.03, rtol=0)


def test_a_caption_that_fits_everything_is_not_chosen() -> None:
    pictures = torch.cat([torch.eye(3), torch.tensor([[2.0], [2.1], [1.9]])], dim=1)
    pictures = torch.cat([pictures, torch.tensor([[0, 0, 0, 2.2]])])
    ranks = caption_ranks(torch.eye(4), pictures)
    assert ranks[:, :3].argmax(dim=0).tolist() == [0, 1, 2]
