"""VCFlow's public functions. Nothing else in the package is promised to stay."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import visual_vertices
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.clean import zscore
from vcflow_core.fmri.flatmap import flat_map
from vcflow_core.fmri.formats.readers import read_bold

if TYPE_CHECKING:
    from vcflow_core.decoding.decoder import DecodedClip, Decoder
    from vcflow_core.evaluation.folders import score_videos
    from vcflow_core.methods.fold import load_fold

__all__ = [
    "Bold",
    "DecodedClip",
    "Decoder",
    "UserError",
    "flat_map",
    "load_fold",
    "read_bold",
    "score_videos",
    "visual_vertices",
    "zscore",
]
# These load torch, which those who only read scans should not wait for.
_ON_DEMAND = {
    "DecodedClip": "decoding.decoder",
    "Decoder": "decoding.decoder",
    "load_fold": "methods.fold",
    "score_videos": "evaluation.folders",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"vcflow_core.{_ON_DEMAND[name]}"), name)
