"""One row of the run table."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from vcflow_core.settings import Section

Split = Literal["train", "test", "both", "pretrain"]


class Run(Section):
    subject: str
    split: Split
    stimulus: Path
    bold: Path
    onset: float = 0
    tr: float | None = None
    film_start: NonNegativeFloat | None = None  # the second of the video that is shown at `onset`
    film_stop: PositiveFloat | None = None
    events: Path | None = None
    stimulus_column: str | None = None  # the column of `events` that names the files
    betas: bool = False  # `bold` holds one map for each row of `events`
    confounds: Path | None = None
    surfaces: Path | None = None
    simulated: bool = False
    origin: str = ""  # table and line, for messages
