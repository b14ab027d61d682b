"""The predictions store. Every method writes one, and all that comes after reads nothing else.

For n clips it has these arrays:

    embedding         (n, L, C)        the key frame's CLIP tokens, standardised
    embedding_single  (n, L, C)        the same from the first repeat alone, where it is scored
    latents           (n, F, 4, h, w)  the blurry video, in the VAE's space
    image             (n, F, E)        each frame's pooled CLIP embedding
    mask              (n, F, m, m)     the key object's probability; optional
    probabilities     (n, concepts)    optional
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from vcflow_core.datasets.samples import Samples
from vcflow_core.support.progress import in_batches
from vcflow_core.support.store import Store, writing

BATCH = 256
LISTED = 0.15  # the probability from which a concept is reported; the likeliest always is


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
    constants: Mapping[str, np.ndarray]  # the `mean` and `spread` that standardise the tokens
    concepts: Sequence[str]  # the names of the `probabilities`


@dataclass(frozen=True)
class PredictedClip:
    number: int  # within its video
    video: str = ""  # the stem of that file, where it is known
    file: str = ""  # and its id
    repeats: int = 1
    caption: str = ""
    concepts: list[str] = field(default_factory=list)  # likeliest first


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
    single: bool = False,
    **about: object,
) -> Predictions:
    """Writes the store, from each clip's windows (repeats, K, V). `about` joins its attributes."""
    repeats, described = iter(repeats), []
    with writing(path) as store:
        store.append(**{name: values[None] for name, values in method.constants.items()})
        for rows in in_batches(len(clips), BATCH, "decoding"):
            responses, firsts = _read(islice(repeats, BATCH))
            found = dict(method.predict(responses))
            if single:
                once = method.predict(firsts) if responses.repeats.max() > 1 else found
                store.append(embedding_single=np.float16(once["embedding"]))
            captions = found.pop("caption", [""] * len(responses.repeats))
            store.append(**found | {"embedding": np.float16(found["embedding"])})
            concepts = found.get("probabilities", np.zeros((len(captions), 0)))
            described += [
                replace(clip, repeats=int(n), caption=text, concepts=_likely(p, method.concepts))
                for clip, n, text, p in zip(
                    clips[rows], responses.repeats, captions, concepts, strict=True
                )
            ]
        store.attrs = {"clips": list(map(asdict, described)), "concepts": method.concepts, **about}
    return Predictions(path)


def predict_test(path: Path, method: Method, test: Samples, **about: object) -> Predictions:
    """For the held-out person of a fold."""
    files = [test.files[video] for video in test.video[test.seen]]
    numbers = test.numbers[test.seen].tolist()
    clips = [PredictedClip(n, file.stem, file.id) for n, file in zip(numbers, files, strict=True)]
    return predict(path, method, clips, test.repeats_of(0, test.seen), single=True, **about)


def _read(clips: Iterable[np.ndarray]) -> tuple[Responses, Responses]:
    """The means of the repeats, and the first repeats alone."""
    every = list(clips)
    return Responses.of(every), Responses.of(repeats[:1] for repeats in every)


def _likely(probabilities: np.ndarray, names: Sequence[str]) -> list[str]:
    least = min(LISTED, probabilities.max(initial=0))
    return [names[k] for k in np.argsort(-probabilities) if probabilities[k] >= least]
