"""Draws what each stream explains of the cortex, and the subjects before and after SARA."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vcflow_core.datasets.samples import Samples, chosen_order
from vcflow_core.evaluation.interpretation import (
    MAX_POINTS,
    draw_cortex,
    draw_subjects,
    unique_variance,
)
from vcflow_core.fmri.export import write_dscalar
from vcflow_core.methods.networks import BATCH
from vcflow_core.methods.vcflow import Vcflow
from vcflow_core.support.areas import STREAMS
from vcflow_core.support.files import atomic, write_json
from vcflow_core.support.hardware import device

POOLED_TOKENS = 16  # bounds the memory at any size of model
EVERY, EVEN, ODD = slice(None), slice(0, None, 2), slice(1, None, 2)  # of a clip's repeats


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
    model = Vcflow(encoder, decoder)
    order = chosen_order(selection)
    everyone = Samples(samples, (), order)
    own = Samples([samples[everyone.subjects.index(subject)]], (), order)

    repeated = all(len(own.repeats[clip][0]) > 1 for clip in own.seen.tolist())
    maps = _stream_maps(model, own, repeated)
    people = everyone if len(_seen_by_all(everyone)) else own
    spaces = _around_sara(model, people)
    names = [f"{name} (held out)" if name == subject else name for name in people.subjects]

    with atomic(out) as folder:
        label = " (simulated)" if simulated else ""
        labelled = {name + label: values for name, values in maps.items()}
        write_dscalar(folder / "streams.dscalar.nii", labelled)
        draw_cortex(maps, simulated).savefig(folder / "cortex.png")
        draw_subjects(spaces, names, simulated).savefig(folder / "subjects.png")
        write_json(folder / "figures.json", {"simulated": simulated, "separate_repeats": repeated})


def _stream_maps(model: Vcflow, own: Samples, repeated: bool) -> dict[str, np.ndarray]:
    """Fig. 6, from E_early, E_ventral and E_dorsal; NaN without HCAM.

    F_early, F_ventral and F_dorsal would not do: they are mostly the prior's tokens, which all
    three share.
    """
    source = _responses(model, own, 0, own.seen, EVEN)
    hcam = model.networks.decoder.hcam
    if not hcam:
        return {name: np.full(source.shape[1], np.nan) for name in STREAMS}
    # An embedding carries the noise of its stream's own vertices, so other repeats are predicted.
    target = _responses(model, own, 0, own.seen, ODD) if repeated else source
    embeddings = {name: _embed(hcam.get_submodule(f"{name}.head"), source) for name in STREAMS}
    return unique_variance(embeddings, target)


def _around_sara(model: Vcflow, people: Samples) -> dict[str, np.ndarray]:
    """Fig. 9's two spaces, each (subjects, clips, D)."""
    clips = _seen_by_all(people)
    clips = clips[:: math.ceil(len(clips) / MAX_POINTS)]
    before = [_responses(model, people, n, clips, EVERY) for n in range(len(people.subjects))]
    after = [_embed(lambda some: model.networks.encoder.tokens(some)[0], bold) for bold in before]
    return {"preprocessed data": np.stack(before), "semantic tokens": np.stack(after)}


def _seen_by_all(people: Samples) -> np.ndarray:
    viewers = np.array([len(people.repeats[clip]) for clip in people.seen.tolist()])
    return np.asarray(people.seen[viewers == len(people.subjects)])


def _responses(
    model: Vcflow, people: Samples, person: int, clips: np.ndarray, repeats: slice
) -> np.ndarray:
    """One person's response to each clip (n, V), averaged over these repeats."""
    windows = people.repeats_of(person, clips)
    return np.stack([model.weigh(each[repeats].mean(axis=0)) for each in windows])


@torch.no_grad()
def _embed(to_tokens: Callable[[Tensor], Tensor], bold: np.ndarray) -> np.ndarray:
    """The tokens (n, L, W) of responses (n, V), pooled and flattened to (n, POOLED_TOKENS W)."""
    batches = torch.as_tensor(bold, device=device()).split(BATCH)
    pooled = [functional.adaptive_avg_pool1d(to_tokens(b).mT.cpu(), POOLED_TOKENS) for b in batches]
    return torch.cat(pooled).flatten(1).numpy()
