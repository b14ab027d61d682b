"""Any supported scan file, with its TR settled."""

from os import PathLike
from pathlib import Path

from vcflow_core.errors import UserError
from vcflow_core.fmri.bold import Bold
from vcflow_core.fmri.cifti import Cifti

TR_RANGE = (0.05, 10)  # seconds


def read_bold(path: str | PathLike[str], tr: float | None = None) -> Bold:
    """A scan's raw values on the visual vertices, NaN where the file has none.

    `tr`, in seconds, overrides the header's, and is needed for a file without a time axis.
    """
    scan = Cifti(Path(path))
    tr = scan.tr if tr is None else tr
    if tr is None:
        raise UserError(f"{path}: states no TR. Give it in the run table's `tr` column or --tr.")
    if not TR_RANGE[0] <= tr <= TR_RANGE[1]:
        raise UserError(f"{path}: a TR of {tr:g} s is not plausible. Give `tr` in seconds.")
    return Bold(scan.read(), float(tr), str(path))
