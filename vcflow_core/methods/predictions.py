"""The predictions store. Every method writes one, and all that comes after reads nothing else.

For n clips it has these arrays:

    embedding         (n, L, C)        the key frame's CLIP tokens, standardised
    embedding_single  (n, L, C)        the same from the first repeat alone, where it is scored
    latents           (n, F, 4, h, w)  the blurry video, in the VAE's space
    image             (n, F, E)        each frame's pooled CLIP embedding
    mask              (n, F, m, m)     the key object's probability; optional
    probabilities     (n, concepts)    optional
    pooled            (n, E)           the key frame's pooled CLIP embedding

A method with its own score for a candidate clip adds what `linear.posterior` gives: `signal` and
`precision` (n, D), `confidence` and `evident` (n,), and `evidence` (n, areas).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from vcflow_core.datasets.samples import Samples
from vcflow_core.errors import UserError
from vcflow_core.support.clips import key_frame
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Store, writing

BATCH = 256
TILES = 4  # of a mosaic
LEAST_EVIDENT = 0.5  # of a scan's clips


@dataclass(frozen=True)
class Responses:
    """To n clips, from one person. Each is z-scored, and the mean of its repeats."""

    windows: np.ndarray  # (n, K, V), at each lag
    repeats: np.ndarray  # (n,)

    @classmethod
    def of(cls, clips: Iterable[np.ndarray]) -> Self:
        """From each clip's windows (repeats, K, V)."""
        means, counts = zip(*((each.mean(axis=0), len(each)) for each in clips), strict=True)
        return cls(np.stack(means), np.array(counts))

    @property
    def bold(self) -> np.ndarray:
        """(n, V), at the lag itself."""
        return self.windows[:, self.windows.shape[1] // 2]


Predict = Callable[[Responses], Mapping[str, Any]]  # to the arrays above, and maybe `caption` (n,)


@dataclass(frozen=True)
class Method:
    """A method, once it is fitted."""

    predict: Predict
    constants: Mapping[
        str, np.ndarray
    ]  # the tokens' `mean` and `spread`, and those of its own score
    concepts: Sequence[str]  # the names of the `probabilities`
    likely: float = 0.5  # the probability from which a concept is listed


@dataclass(frozen=True)
class PredictedClip:
    number: int  # within its video
    video: str = ""  # the stem of that file, where it is known
    file: str = ""  # and its id
    repeats: int = 1
    caption: str = ""
    concepts: list[str] = field(default_factory=list)  # likeliest first
    confidence: float | None = None


@dataclass(frozen=True)
class Match:
    """The library's clips for one predicted clip."""

    shown: list[int]  # the one that the `library` generator shows, or the four of its mosaic
    closest: dict[int, float | None]  # likeliest first, with probabilities if the method has any


class Predictions(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.clips = [PredictedClip(**clip) for clip in self.attrs["clips"]]
        self.names = [(clip.file, clip.number) for clip in self.clips]  # as `target_rows` takes


def predict(
    path: Path,
    method: Method,
    clips: Sequence[PredictedClip],
    repeats: Iterable[np.ndarray],
    whose: str,
    single: bool = False,
    **about: object,
) -> Predictions:
    """Writes the store, from each clip's windows (repeats, K, V). `about` joins its attributes."""
    repeats = iter(repeats)
    described: list[PredictedClip] = []
    evident = 0
    with writing(path) as store:
        store.append(**{name: values[None] for name, values in method.constants.items()})
        for rows in in_batches(len(clips), BATCH, "decoding"):
            responses, firsts = _read(islice(repeats, BATCH))
            found = dict(method.predict(responses))
            if single:
                once = method.predict(firsts) if responses.repeats.max() > 1 else found
                found["embedding_single"] = once["embedding"]
            if "pooled" not in found:
                found["pooled"] = found["image"][:, key_frame(found["image"].shape[1])]
            found["repeats"] = responses.repeats
            found.setdefault("evident", np.ones(len(responses.repeats), bool))
            described += [_describe(clip, found, n, method) for n, clip in enumerate(clips[rows])]
            evident += found["evident"].sum()
            found.pop("caption", None)
            halved = {n: found[n].astype(np.float16) for n in found if n.startswith("embedding")}
            store.append(**found | halved)
        if evident < LEAST_EVIDENT * len(clips):
            raise UserError(
                f"{whose}: unlike any scan that the model knows. Only {evident} of {len(clips)} "
                "clips have more spatial structure than noise. Check that this is a BOLD series "
                "with its vertices in fs_LR's order."
            )
        store.attrs = {"clips": list(map(asdict, described)), "concepts": method.concepts, **about}
    return Predictions(path)


def predict_test(path: Path, method: Method, test: Samples, **about: object) -> Predictions:
    """For the held-out person of a fold."""
    files = [test.files[video] for video in test.video[test.seen]]
    numbers = test.numbers[test.seen].tolist()
    clips = [PredictedClip(n, file.stem, file.id) for n, file in zip(numbers, files, strict=True)]
    whose = f"{test.subjects[0]}'s test runs"
    return predict(path, method, clips, test.repeats_of(0, test.seen), whose, single=True, **about)


def _read(clips: Iterable[np.ndarray]) -> tuple[Responses, Responses]:
    """The means of the repeats, and the first repeats alone."""
    every = list(clips)
    return Responses.of(every), Responses.of(repeats[:1] for repeats in every)


def _describe(
    clip: PredictedClip, found: Mapping[str, Any], row: int, method: Method
) -> PredictedClip:
    """A clip with no evidence gets no caption or concepts."""
    own = {name: values[row] for name, values in found.items()}
    confidence = round(float(own["confidence"]), 4) if "confidence" in own else None
    clip = replace(clip, repeats=int(own["repeats"]), confidence=confidence)
    if not own["evident"]:
        return clip
    probabilities = own.get("probabilities", np.zeros(0))
    likely = [k for k in np.argsort(-probabilities) if probabilities[k] >= method.likely]
    concepts = [method.concepts[k] for k in likely]
    return replace(clip, caption=str(own.get("caption", "")), concepts=concepts)
