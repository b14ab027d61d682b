"""The record of something that is left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from vcflow_core.errors import UserError

MOST_LOST = 0.1  # of a person's clips
CAUSES_LISTED = 5


@dataclass(frozen=True)
class Excluded:
    """Part of one run. It is stored with the run's responses, so it names no folder or scan."""

    kind: Literal["run", "volumes", "clips", "event"]
    which: str  # such as "0-2, 17", "film.mp4: 57-59" or "line 9"
    reason: str
    clips: int = 0  # the showings of clips that are lost

    def __str__(self) -> str:
        return f"{self.kind} {self.which}".strip() + f": {self.reason}"


def ranges(numbers: list[int]) -> str:
    """Ascending numbers as text: [0, 1, 2, 17] gives "0-2, 17"."""
    present = set(numbers)
    starts = [n for n in numbers if n - 1 not in present]
    stops = [n for n in numbers if n + 1 not in present]
    return ", ".join(f"{a}-{b}" if b > a else f"{a}" for a, b in zip(starts, stops, strict=True))


def check_loss(whose: str, clips: int, lost: int, causes: Iterable[str]) -> None:
    """Losing over a tenth of a person's clips points to a fault that only the user can mend."""
    if lost > MOST_LOST * clips:
        listed = list(islice(dict.fromkeys(causes), CAUSES_LISTED))
        raise UserError(
            f"{whose}: {lost} of {clips} clips would be left out, which is over a tenth. Mend the "
            "cause, or take those runs out of the table." + "".join(f"\n    {c}" for c in listed)
        )
