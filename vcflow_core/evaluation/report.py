"""The pages that need no network: a fold's report, a decoded scan's, and the summary."""

import base64
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def write_page(path: Path, page: Literal["fold", "scan", "summary"], **content: Any) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters |= {"figure": _figure, "base64": lambda raw: base64.b64encode(raw).decode()}
    templates.get_template("report.html").stream(content, page=page).dump(str(path), "utf-8")


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
