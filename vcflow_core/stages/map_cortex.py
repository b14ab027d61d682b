"""Draws the streams' embeddings on the cortex, and the subjects before and after SARA."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from vcflow_core.datasets.samples import Samples, chosen_order
from vcflow_core.evaluation.interpretation import (
    MAX_POINTS,
    cortical_map,
    draw_cortex,
    draw_subjects,
)
from vcflow_core.fmri.export import write_dscalar
from vcflow_core.methods.networks import BATCH
from vcflow_core.methods.vcflow import Vcflow
from vcflow_core.support.areas import STREAMS
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.hardware import device


@torch.no_grad()
def _embed(model: Callable[[torch.Tensor], torch.Tensor], bold: np.ndarray) -> np.ndarray:
    parts = torch.as_tensor(bold, device=device()).split(BATCH)
    return np.concatenate([model(part).cpu().numpy() for part in parts])


def run(
    encoder: Path,
    decoder: Path,
    selection: Path,
    samples: list[Path],
    out: Path,
    subject: str,
    simulated: bool,
) -> None:
    """`samples` are the test stores of the held-out subject and of those who saw the same."""
    order = chosen_order(selection)
    predictor, everyone = Vcflow(encoder, decoder), Samples(samples, (), order)
    own = Samples([samples[everyone.subjects.index(subject)]], (), order)
    # An embedding carries the noise of its stream's own vertices, so other repeats are predicted.
    apart = all(len(own.repeats[clip][0]) > 1 for clip in own.seen.tolist())

    def averages(of: Samples, person: int, clips: np.ndarray, repeats: slice) -> np.ndarray:
        windows = (each[repeats].mean(axis=0) for each in of.repeats_of(person, clips))
        return np.stack([predictor.weigh(each) for each in windows])

    source, target = (averages(own, 0, own.seen, slice(at, None, 2)) for at in (0, int(apart)))

    def streams(bold: torch.Tensor) -> torch.Tensor:
        features = predictor.networks.decoder.features(
            bold, predictor.networks.encoder.predict(bold)
        )
        return torch.stack([_coarse(features[name]) for name in STREAMS], dim=1)

    embeddings = _embed(streams, source)
    maps = {name: cortical_map(embeddings[:, n], target) for n, name in enumerate(STREAMS)}

    shared = [c for c in everyone.seen.tolist() if len(everyone.repeats[c]) == len(samples)]
    people, clips = (everyone, np.array(shared)) if shared else (own, own.seen)
    clips = clips[:: math.ceil(len(clips) / MAX_POINTS)]
    before = np.stack(
        [averages(people, n, clips, slice(None)) for n in range(len(people.subjects))]
    )
    after = np.stack(
        [_embed(lambda x: _coarse(predictor.networks.encoder.tokens(x)[0]), b) for b in before]
    )
    names = [f"{name} (held out)" if name == subject else name for name in people.subjects]

    with atomic(out) as folder:
        label = " (simulated)" if simulated else ""
        write_dscalar(folder / "streams.dscalar.nii", {name + label: r for name, r in maps.items()})
        draw_cortex(maps, simulated).savefig(folder / "cortex.png")
        spaces = {"preprocessed data": before, "semantic tokens": after}
        draw_subjects(spaces, names, simulated).savefig(folder / "subjects.png")
        write_json(folder / "figures.json", {"simulated": simulated, "separate_repeats": apart})


def _coarse(tokens: torch.Tensor) -> torch.Tensor:
    """(n, L, W) as (n, 16 W): runs of tokens are averaged, which bounds the memory at any size."""
    return torch.nn.functional.adaptive_avg_pool1d(tokens.mT, 16).flatten(1)
