"""The record of something that is left out."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Excluded:
    """Part of one run. It is stored with the run's responses, so it names no folder or scan."""

    kind: Literal["run", "volumes", "clips", "event"]
    which: str  # such as "0-2, 17", "film.mp4: 57-59" or "line 9"
    reason: str
    clips: int = 0  # the showings of clips that are lost


def ranges(numbers: list[int]) -> str:
    """Ascending numbers as text: [0, 1, 2, 17] gives "0-2, 17"."""
    present = set(numbers)
    starts = [n for n in numbers if n - 1 not in present]
    stops = [n for n in numbers if n + 1 not in present]
    return ", ".join(f"{a}-{b}" if b > a else f"{a}" for a, b in zip(starts, stops, strict=True))
