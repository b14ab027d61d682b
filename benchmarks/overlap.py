"""The search for shared material, at the sizes of cc2017, of HAD and of a library."""

from collections.abc import Iterator

import numpy as np
from skimage import data

from benchmarks.measure import Bench, Row, timed
from vcflow_core.stimuli.overlap import Clips, find_overlap
from vcflow_core.stimuli.signatures import signatures

FRAMES = 6
# Our clips, their clips, and clips to a file.
STUDIES = {"cc2017": (4320, 1200, 240), "HAD": (21600, 5400, 1), "library": (100_000, 1200, 1)}


def run(bench: Bench) -> Iterator[Row]:
    random, count = np.random.default_rng(0), bench.count(4320 + 1200)
    clips = np.resize(data.astronaut()[::2, ::2], (24, FRAMES, 256, 256, 3))
    seconds = sum(timed(signatures, clips[: count - done])[0] for done in range(0, count, 24))
    yield Row(f"signatures of {count} clips of {FRAMES} frames at 256 px", seconds)

    for name, (*counts, length) in STUDIES.items():
        ours, theirs = (_drifting(bench.count(count), length, random) for count in counts)
        shared = np.arange(max(2, len(theirs.files) // 10))
        ours.signatures[shared] = theirs.signatures[shared]
        seconds, pairs = timed(find_overlap, ours, theirs)
        if not np.array_equal(pairs, np.column_stack([shared, shared])):
            raise AssertionError(f"{name}: {len(pairs)} clips match, and {len(shared)} are shared")
        yield Row(f"overlap of {len(ours.files)} with {len(theirs.files)} clips ({name})", seconds)


def _drifting(count: int, length: int, random: np.random.Generator) -> Clips:
    """Clips of coloured blocks whose colours drift, in files of that many."""
    parts = []
    for done in range(0, count, 100):
        start, end = random.integers(0, 256, (2, min(100, count - done), 4, 4, 3))
        colours = np.linspace(start, (start + end) / 2, FRAMES, axis=1, dtype=np.uint8)
        frames = colours.repeat(3, axis=2).repeat(3, axis=3).reshape(1, -1, 12, 12, 3)
        parts.append(signatures(frames).reshape(len(colours), FRAMES, -1))
    return Clips(np.concatenate(parts), *np.divmod(np.arange(count), length))
