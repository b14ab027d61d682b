"""`vcflow decode`: several scans into a folder each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vcflow_core.errors import UserError
from vcflow_core.fmri.formats.names import scan_name
from vcflow_core.generation.manifest import read_manifest
from vcflow_core.generation.scans import clip_responses, confound_tables
from vcflow_core.support.progress import log

AVERAGE = "average"
WRITTEN = {"clips", "masks", "video.mp4", "clips.tsv"}


def decode_files(
    model: Path,
    scans: Sequence[Path],
    out: Path,
    average: bool,
    overwrite: bool,
    batch: int,
    confounds: Sequence[Path] | None,
    calibration: dict[str, Any] | None,
    **timing: Any,
) -> None:
    """Every scan to decode is read and checked before the model is loaded, which takes seconds."""
    manifest = read_manifest(model)
    confound_tables(scans, confounds)
    groups = {AVERAGE: slice(None)} if average else _apart(scans)
    for name in groups:
        _check_free(out / name, overwrite)
    responses = {
        name: clip_responses(
            manifest, scans[some], confounds=confounds and confounds[some], **timing
        )
        for name, some in groups.items()
    }

    from vcflow_core.generation.decoder import Decoder

    decoder = Decoder.load(model, batch)
    if calibration:
        decoder.calibrate(**calibration, tr=timing["tr"], surfaces=timing["surfaces"])
    out.mkdir(parents=True, exist_ok=True)
    if manifest.simulated:
        log.warning("this model was trained on simulated scans, and says nothing about real ones")
    for name, repeats in responses.items():
        decoder.write(repeats, out / name)
        log.info("%d clips in %s", repeats.shape[1], out / name)


def _apart(scans: Sequence[Path]) -> dict[str, slice]:
    groups: dict[str, slice] = {}
    for index, scan in enumerate(scans):
        if (name := scan_name(scan).lstrip(".") or "scan") in groups:
            raise UserError(
                f"{scan} and {scans[groups[name]][0]} would share the folder {name}. "
                "Decode them into different --out folders, or give --average if they are repeats."
            )
        groups[name] = slice(index, index + 1)
    return groups


def _check_free(folder: Path, overwrite: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir() or not {path.name for path in folder.glob("[!.]*")} <= WRITTEN:
        raise UserError(f"{folder}: holds files that are not VCFlow's. Choose another --out.")
    if not overwrite:
        raise UserError(f"{folder}: already holds results. Give --overwrite, or another --out.")
