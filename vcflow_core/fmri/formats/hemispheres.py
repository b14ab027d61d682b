"""Left and right files, told apart by name."""

import re
from pathlib import Path

from vcflow_core.errors import UserError

SIDES = ("Left", "Right")
LEFT = re.compile(r"(?<![A-Za-z0-9])(L|lh|left|Left)(?![A-Za-z0-9])")
RIGHT = {"L": "R", "lh": "rh", "left": "right", "Left": "Right"}


def right_of(left: Path) -> Path:
    marks = list(LEFT.finditer(left.name))
    if not marks:
        raise UserError(
            f"{left}: not named as a left hemisphere (hemi-L, .L., lh or left). Give the left "
            "file of the pair; the right one is found beside it."
        )
    # A whole word may name a condition instead, as in `lh.betas_left.mgh`.
    mark = ([mark for mark in marks if mark[0] in ("L", "lh")] or marks)[-1]
    return left.with_name(left.name[: mark.start()] + RIGHT[mark[0]] + left.name[mark.end() :])
