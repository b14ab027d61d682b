"""VCFlow's public functions. Nothing else in the package is promised to stay."""

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import visual_vertices
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.flatmap import flat_map
from vcflow_core.fmri.readers import read_bold

__all__ = ["Bold", "UserError", "flat_map", "read_bold", "visual_vertices"]
