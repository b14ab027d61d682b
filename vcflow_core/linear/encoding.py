"""A Gaussian encoding model, which scores a response against any candidate clip.

Ridge regression predicts a clip's response from its CLIP tokens, and candidates are ranked by the
likelihood of the measured response (Kay et al. 2008; Naselaris et al. 2009). With y the measured
signal (a response under D spatial filters), m a clip's predicted signal, and r the
number of repeats that were averaged,

    y | clip ~ N(m, diag(1 - t + t / r)).

In each dimension a share t of the noise is new on every trial. The rest, which averaging leaves,
is the regression's error and the differences between people.

Sizes: n responses, c clips, V vertices, F features, k response components, D signal dimensions.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
import torch
from torch import Tensor, nn

from vcflow_core.linear.ridge import (
    FOLDS,
    Read,
    Ridge,
    by_clip,
    cross_validated,
    main_axes,
    project,
)

CLASS_WEIGHT = 2.0  # of the class token, where patch tokens have a root mean square of 1
RESPONSE_COMPONENTS = 512
FEATURE_COMPONENTS = 1024
RANK = 64
PATTERNS = 32
FEW_CLIPS = 8
SHRINKAGE = 0.002  # of the total noise variance, added in every direction
TEMPERATURES = 2 ** torch.arange(-2, 6.1, 0.25)
CALIBRATION_RESPONSES = 500  # at most, in each fold


def token_weights(tokens: int) -> Tensor:
    """(tokens, 1), for the class token and a square of patch tokens.

    Patches are weighted by 1 / eccentricity, as is the area of cortex that represents them.
    """
    side = isqrt(tokens - 1)
    position = torch.arange(side) - (side - 1) / 2
    weights = 1 / torch.hypot(position, position[:, None]).clamp(min=0.5).flatten()
    weights /= weights.square().mean().sqrt()
    return torch.cat([torch.tensor([CLASS_WEIGHT]), weights])[:, None]


def log_likelihood(signals: Tensor, precision: Tensor, candidates: Tensor) -> Tensor:
    """log p(y | m) - log p(y | 0), as (n, c), from y and its precision (n, D), and m (c, D)."""
    return (precision * signals) @ candidates.T - precision @ candidates.square().T / 2


def clip_weights(
    posterior: Tensor, signals: Tensor, precision: Tensor, candidates: Tensor
) -> Tensor:
    """Weights (n, c) under which the candidates' mean of anything estimates the seen clip's.

    The posterior serves while it is broad. Where it rests on a few candidates, it can only repeat
    those, so the weights of the linear-Gaussian estimate take over, which can combine them.
    """
    centre = candidates.mean(dim=0)
    centred = candidates - centre
    covariance = centred.T @ centred / len(centred) + torch.diag_embed(1 / precision)
    linear = (1 + torch.linalg.solve(covariance, signals - centre) @ centred.T) / len(centred)
    effective_clips = 1 / posterior.square().sum(dim=1, keepdim=True)
    return linear.lerp_(posterior, 1 / (1 + (FEW_CLIPS / effective_clips) ** 2))


class EncodingModel(nn.Module):
    filters: Tensor  # (V, D), from a response to its signal
    mean_response: Tensor  # (V,)
    coefficients: Tensor  # (F, D), from a clip's features to its signal
    mean_features: Tensor  # (F,)
    trial_share: Tensor  # (D,), t
    training_signals: Tensor  # (c, D), each predicted without its own responses: the prior
    patterns: Tensor  # (V, PATTERNS), the training responses' leading principal axes
    temperature: Tensor  # (), divides log-likelihoods so that confidence is calibrated

    def __init__(self, vertices: int, features: int, clips: int) -> None:
        super().__init__()
        self.register_buffer("filters", torch.zeros(vertices, RANK))
        self.register_buffer("mean_response", torch.zeros(vertices))
        self.register_buffer("coefficients", torch.zeros(features, RANK))
        self.register_buffer("mean_features", torch.zeros(features))
        self.register_buffer("trial_share", torch.zeros(RANK))
        self.register_buffer("training_signals", torch.zeros(clips, RANK))
        self.register_buffer("patterns", torch.zeros(vertices, PATTERNS))
        self.register_buffer("temperature", torch.ones(()))

    @classmethod
    def from_state(cls, state: dict[str, Tensor]) -> "EncodingModel":
        """From a saved `state_dict`, whose shapes depend on the study."""
        model = cls(0, 0, 0)
        for name in model.state_dict():
            setattr(model, name, state[name])
        return model

    def response_signals(self, responses: Tensor) -> Tensor:
        """y (n, D), from plain means over repeats (n, V)."""
        return (responses - self.mean_response) @ self.filters

    def clip_signals(self, features: Tensor) -> Tensor:
        """m (c, D), from features (c, F)."""
        return (features - self.mean_features) @ self.coefficients

    def precision(self, repeats: Tensor) -> Tensor:
        """The inverse noise variance (n, D) of means of this many repeats (n,)."""
        return 1 / (1 - self.trial_share + self.trial_share / repeats[:, None])

    def scores(self, signals: Tensor, repeats: Tensor, candidates: Tensor) -> Tensor:
        return log_likelihood(signals, self.precision(repeats), candidates)

    def posterior(self, signals: Tensor, repeats: Tensor, candidates: Tensor) -> Tensor:
        """The probability (n, c) of each candidate, if one of them was seen."""
        return (self.scores(signals, repeats, candidates) / self.temperature).softmax(dim=1)

    def confidence(self, signals: Tensor, repeats: Tensor) -> Tensor:
        """The probability (n,) that the clip that was seen outscores a random other."""
        scores = self.scores(signals, repeats, self.training_signals)
        return _expected_rank(scores, self.temperature[None])[0]

    def evidence(self, responses: Tensor, repeats: Tensor) -> Tensor:
        """Each vertex's term (n, V) of y' diag(precision) E[m | y].

        That is the part of the decoded clip's score that depends on the response.
        """
        posterior = self.posterior(self.response_signals(responses), repeats, self.training_signals)
        weighted = self.precision(repeats) * (posterior @ self.training_signals)
        return (responses - self.mean_response) * (weighted @ self.filters.T)


def _expected_rank(scores: Tensor, temperatures: Tensor) -> Tensor:
    """The posterior mean (temperatures, n) of the share of candidates (n, c) that one outscores."""
    ascending = scores.sort(dim=1).values
    outscored = (torch.arange(scores.shape[1], device=scores.device) + 0.5) / scores.shape[1]
    return torch.stack([(ascending / each).softmax(dim=1) @ outscored for each in temperatures])


@dataclass
class _Trials:
    responses: Tensor  # (n, k)
    people: Tensor  # (n,)
    clips: Tensor  # (n,), rows of the features

    def __getitem__(self, chosen: Tensor) -> "_Trials":
        return _Trials(self.responses[chosen], self.people[chosen], self.clips[chosen])

    def averaged(self) -> tuple["_Trials", Tensor]:
        """Each person's mean response to each clip, and its number of repeats."""
        pairs = torch.stack([self.people, self.clips])
        pairs, groups, repeats = pairs.unique(dim=1, return_inverse=True, return_counts=True)
        return _Trials(_group_means(self.responses, groups), *pairs), repeats


def _group_means(values: Tensor, groups: Tensor) -> Tensor:
    return by_clip(values, groups) / groups.bincount()[:, None]


def _trial_covariance(trials: _Trials) -> Tensor:
    """(k, k), between one person's repeats of a clip. Zero if nothing was repeated."""
    means, repeats = trials.averaged()
    scatter = trials.responses.T @ trials.responses
    scatter -= (repeats[:, None] * means.responses).T @ means.responses
    return scatter / max(len(trials.responses) - len(repeats), 1)


def _filters(predicted: Tensor, residuals: Tensor, trial: Tensor) -> tuple[Tensor, Tensor]:
    """Filters W (k, D) and t (D,), such that W' noise W = I and W' trial W = diag(t).

    They span the directions of highest signal-to-noise ratio. Shrinkage keeps them from patterns
    that are quiet only because of where the training people's areas happen to lie.
    """
    noise = residuals.T @ residuals / len(residuals)
    power, axes = torch.linalg.eigh(noise)
    whitening = axes / (power.clamp(min=0) + SHRINKAGE * power.sum()).sqrt()
    signal = predicted @ whitening
    filters = whitening @ torch.linalg.eigh(signal.T @ signal).eigenvectors[:, -RANK:]
    share, rotation = torch.linalg.eigh(filters.T @ trial @ filters)
    return filters @ rotation, share.clamp(0, 1)


def _fit(trials: _Trials, features: Tensor) -> EncodingModel:
    """The model between principal components, at a temperature of 1."""
    clips, places = trials.clips.unique(return_inverse=True)
    features = features[clips]
    means = _group_means(trials.responses, places)
    centre = means.mean(dim=0)
    penalty, folds = cross_validated(features, means, torch.arange(len(clips)))
    predicted = torch.empty_like(means)
    for held, ridge in folds:
        coefficients = ridge.coefficients(means[~held], penalty)
        predicted[held] = (features[held] - ridge.centre) @ coefficients
    residuals = trials.responses - centre - predicted[places]

    model = EncodingModel(means.shape[1], features.shape[1], len(clips))
    model.filters, model.trial_share = _filters(predicted, residuals, _trial_covariance(trials))
    model.mean_response = centre
    model.coefficients = Ridge(features).coefficients(means @ model.filters, penalty)
    model.mean_features = features.mean(dim=0)
    model.training_signals = predicted @ model.filters
    return model


def _calibration_errors(trials: _Trials, features: Tensor, fold: int) -> Tensor:
    """Confidence less accuracy (temperatures, n), on people and clips left out of a fit."""
    people = trials.people.unique()
    groups = min(len(people), FOLDS)
    new_person = torch.isin(trials.people, people[fold % groups :: groups])
    clips = trials.clips[new_person].unique().tensor_split(FOLDS)[fold]
    if len(clips) < 2:  # nothing to tell apart
        return torch.empty(len(TEMPERATURES), 0)
    new_clip = torch.isin(trials.clips, clips)
    model = _fit(trials[~new_clip & ~new_person if groups > 1 else ~new_clip], features)

    held, repeats = trials[new_clip & new_person].averaged()
    some = torch.linspace(0, len(repeats) - 1, min(len(repeats), CALIBRATION_RESPONSES)).long()
    held, repeats = held[some], repeats[some]
    signals = model.response_signals(held.responses)
    scores = model.scores(signals, repeats, model.clip_signals(features[clips]))
    true = scores.gather(1, torch.searchsorted(clips, held.clips)[:, None])
    accuracy = 0.5 + (true - scores).sign().sum(dim=1) / (2 * (len(clips) - 1))
    prior_scores = model.scores(signals, repeats, model.training_signals)
    return _expected_rank(prior_scores, TEMPERATURES) - accuracy


def fit_encoding_model(
    responses: Read, rows: np.ndarray, people: np.ndarray, clips: np.ndarray, features: Read
) -> EncodingModel:
    """From single trials: their `rows` (n,) of `responses`, and their people and clips (n,).

    `clips` are rows of `features`, numbered in order of time, as folds are runs of them. The
    model's `training_signals` are those of `np.unique(clips)`.
    """
    distinct, places = np.unique(clips, return_inverse=True)
    response_axes = main_axes(responses, rows, RESPONSE_COMPONENTS)
    feature_axes = main_axes(features, distinct, FEATURE_COMPONENTS)
    components = project(responses, rows, response_axes)
    trials = _Trials(components, torch.as_tensor(people), torch.as_tensor(places))
    inputs = project(features, distinct, feature_axes)

    model = _fit(trials, inputs)
    errors = torch.cat([_calibration_errors(trials, inputs, fold) for fold in range(FOLDS)], dim=1)
    if errors.numel():
        model.temperature = TEMPERATURES[errors.mean(dim=1).abs().argmin()].clone()
    model.patterns = response_axes[:, :PATTERNS].contiguous()
    model.filters = response_axes @ model.filters
    model.mean_response = response_axes @ model.mean_response
    model.coefficients = feature_axes @ model.coefficients
    model.mean_features = feature_axes @ model.mean_features
    return model
