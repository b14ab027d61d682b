"""The report of one decoded scan, which has no truth to compare with."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd

from vcflow_core.evaluation.explorer import explorer
from vcflow_core.evaluation.film import encode_film
from vcflow_core.evaluation.report import write_page
from vcflow_core.methods.predictions import Predictions


def write_report(
    folder: Path,
    predicted: Predictions,
    queries: Mapping[str, Sequence[float]],
    matches: pd.DataFrame | None,
    **about: Any,
) -> None:
    """Its film shows the clips that are in the folder already: decoded, retrieved or both."""
    panes = [name for name in ("clips", "retrieved") if (folder / name).is_dir()]
    clips = (
        [_frames(folder / pane / f"{clip.number:04d}.mp4") for pane in panes]
        for clip in predicted.clips
    )
    similarities = pd.DataFrame(queries, index=range(len(predicted.clips)))
    write_page(
        folder / "report.html",
        "scan",
        panes=panes,
        film=encode_film(clips, len(predicted.clips)) if panes else None,
        explorer=explorer(predicted, similarities, matches, {}),
        thumbnails=[],
        **about,
    )


def _frames(path: Path) -> np.ndarray:
    with av.open(str(path.absolute())) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
