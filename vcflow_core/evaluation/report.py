"""One subject's results as a single page that needs no network."""

import base64
import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from vcflow_core.generation.files import frame_rate, mask_picture
from vcflow_core.stimuli.mp4 import write_mp4
from vcflow_core.support.clips import frames_on_screen

SIDE, EACH = 192, 3  # pixels of a video; clips shown as best, as typical and as worst


def _scaled(frames: np.ndarray, side: int) -> np.ndarray:
    return np.stack([np.asarray(Image.fromarray(frame).resize((side, side))) for frame in frames])


def pixel_correlation(decoded: np.ndarray, truth: np.ndarray) -> float:
    ours, true = (_scaled(clip, 32).ravel().astype(float) for clip in (decoded, truth))
    ours, true = ours - ours.mean(), true - true.mean()
    return float(ours @ true / max(np.linalg.norm(ours) * np.linalg.norm(true), 1e-9))


def choose_examples(scores: np.ndarray) -> dict[str, list[int]]:
    """The clips at the top, around the median and at the bottom, none of them twice."""
    order = np.argsort(-scores, kind="stable").tolist()
    count = min(EACH, max(1, len(order) // 3))
    middle = (len(order) - count) // 2
    groups = {
        "Best": order[:count],
        "Typical": order[middle : middle + count],
        "Worst": order[-count:],
    }
    return groups if len(order) >= 3 else {"All": order}


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture(source: Path | Figure | np.ndarray) -> str:
    """A file, a figure, or masks (F, m, m) to lay side by side."""
    if isinstance(source, Path):
        return _data("image/png", source.read_bytes())
    buffer = io.BytesIO()
    if isinstance(source, Figure):
        source.savefig(buffer, format="png")
    else:
        mask_picture(source).save(buffer, "png")
    return _data("image/png", buffer.getvalue())


def side_by_side(truth: np.ndarray, decoded: np.ndarray) -> str:
    """One video, so that the two stay in step."""
    seen = truth[frames_on_screen(len(truth), len(decoded))]
    frames = np.concatenate([_scaled(seen, SIDE), _scaled(decoded, SIDE)], axis=2)
    with tempfile.TemporaryDirectory() as folder:
        write_mp4(Path(folder, "clip.mp4"), frames, frame_rate(frames))
        return _data("video/mp4", Path(folder, "clip.mp4").read_bytes())


def render(**content: Any) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["figure"] = lambda value: "" if value is None else f"{value:.3f}"
    return templates.get_template("report.html").render(content)
