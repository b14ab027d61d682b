"""One row of the run table."""

from pathlib import Path
from typing import Literal

from vcflow_core.settings import Section

Split = Literal["train", "test", "pretrain"]


class Scan(Section):
    """What it takes to read a run."""

    bold: Path
    tr: float | None = None
    surfaces: Path | None = None


class Showing(Section):
    """What it takes to know what was on screen during a run."""

    bold: Path
    stimulus: Path
    onset: float = 0
    events: Path | None = None


class Run(Scan, Showing):
    subject: str
    split: Split
    confounds: Path | None = None
    simulated: bool = False
    origin: str = ""  # table and line, for messages
