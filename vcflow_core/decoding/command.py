"""`vcflow decode`: several scans into a folder each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vcflow_core.decoding.overwriting import check_free
from vcflow_core.decoding.scans import check_library, confound_tables, prepare_scans
from vcflow_core.errors import UserError
from vcflow_core.fmri.formats.names import scan_name
from vcflow_core.methods.manifest import read_manifest
from vcflow_core.support.progress import log

AVERAGE = "average"
COLUMNS = ("clip", "start", "end", "caption", "concepts", "simulated", "confidence", "source")


def decode_files(
    model: Path,
    scans: Sequence[Path],
    out: Path,
    average: bool,
    overwrite: bool,
    batch: int,
    confounds: Sequence[Path] | None,
    calibration: dict[str, Any] | None,
    video: bool,
    library: Path | None,
    queries: Sequence[str],
    **timing: Any,
) -> None:
    """Every scan to decode is read and checked before the model is loaded, which takes seconds."""
    manifest = read_manifest(model)
    check_library(manifest, library, video)
    if taken := [text for text in queries if text in COLUMNS]:
        raise UserError(f"--query {taken[0]}: clips.tsv has such a column. Try 'a {taken[0]}'.")
    confound_tables(len(scans), confounds)
    groups = {AVERAGE: slice(None)} if average else _apart(scans)
    for name in groups:
        check_free(out / name, overwrite)
    prepared = {
        name: prepare_scans(
            manifest, scans[some], confounds=confounds and confounds[some], **timing
        )
        for name, some in groups.items()
    }

    from vcflow_core.decoding.decoder import Decoder
    from vcflow_core.decoding.folder import FolderWriter
    from vcflow_core.decoding.library import Library

    decoder = Decoder.load(model, batch)
    if calibration:
        decoder.calibrate(**calibration, tr=timing["tr"], surfaces=timing["surfaces"])
    searched = Library(library, manifest) if library else None
    writer = FolderWriter(decoder, video, searched, list(dict.fromkeys(queries)), bool(calibration))
    out.mkdir(parents=True, exist_ok=True)
    if manifest.simulated:
        log.warning("this model was trained on simulated scans, and says nothing about real ones")
    for name, watched in prepared.items():
        writer.write(out / name, watched)
        log.info("%d clips in %s", len(watched.numbers), out / name)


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
