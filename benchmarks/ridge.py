"""Cross-validated ridge regression at cc2017's size, against himalaya's."""

from collections.abc import Iterator

import numpy as np
import torch
from himalaya.ridge import RidgeCV
from sklearn.model_selection import PredefinedSplit

from benchmarks.measure import Bench, Row, check_alike, in_turns
from vcflow_core.linear.ridge import FOLDS, PENALTIES, fit_ridge

COMPONENTS, TARGETS = 2048, 256  # those of `best`'s linear path


def run(bench: Bench) -> Iterator[Row]:
    random, samples = np.random.default_rng(0), bench.count(17_280)
    inputs = random.standard_normal((samples, COMPONENTS), np.float32)
    targets = inputs @ random.standard_normal((COMPONENTS, TARGETS), np.float32)
    targets += 100 * random.standard_normal(targets.shape, np.float32)
    places = np.arange(samples)
    folds = PredefinedSplit(places * FOLDS // samples)
    alphas = np.multiply(PENALTIES, samples)  # the mean eigenvalue
    peer = RidgeCV(alphas, fit_intercept=True, cv=folds, solver_params={"local_alpha": False})
    (ours, theirs), answers = in_turns(
        1,
        lambda: fit_ridge(*map(torch.from_numpy, (inputs, targets, places))),
        lambda: peer.fit(inputs, targets).coef_,
    )
    check_alike(answers[0], answers[1], 0.999)
    yield Row(f"{samples} samples to {TARGETS} targets", ours, "himalaya's RidgeCV", theirs)
