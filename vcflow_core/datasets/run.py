"""One row of the run table."""

from pathlib import Path
from typing import Literal

from vcflow_core.settings import Section

Split = Literal["train", "test", "pretrain"]


class Run(Section):
    subject: str
    split: Split
    stimulus: Path
    bold: Path
    onset: float = 0
    tr: float | None = None
    events: Path | None = None
    confounds: Path | None = None
    surfaces: Path | None = None
    betas: bool = False
    simulated: bool = False
    origin: str = ""  # table and line, for messages
