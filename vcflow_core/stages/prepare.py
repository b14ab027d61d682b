"""Pairs each showing of a clip with one person's BOLD response to it."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vcflow_core.datasets.events import Presentations, presentations
from vcflow_core.datasets.run import Run
from vcflow_core.datasets.samples import MediaFile
from vcflow_core.datasets.viewings import Viewing
from vcflow_core.fmri.formats.readers import read_betas, read_bold
from vcflow_core.fmri.prepare import Preparation, Prepared, prepare, prepare_betas
from vcflow_core.stimuli.video import clip_count
from vcflow_core.support.excluded import check_loss
from vcflow_core.support.progress import track
from vcflow_core.support.store import writing


def run(out: Path, subject: str, preparation: Preparation, viewings: list[Viewing]) -> None:
    """The store names no scan and no folder, so that moving them changes nothing after it."""
    runs, causes = [], []
    wanted: set[tuple[str, int]] = set()
    whole_runs: set[tuple[Path, int]] = set()  # more than that, where the split is `both`
    stored = unshown = 0
    with writing(out) as store:
        for viewing in track(viewings, "runs"):
            shown = presentations(viewing.run)
            chosen, clips = viewing.select(shown.files, shown.numbers)
            found = _prepare(viewing.run, shown, preparation).only(chosen)
            store.append(bold=found.responses, window=stored + found.windows)
            if preparation.detrend_order:
                store.append(drift=found.drift, trend=found.trend[None])
            if volumes := len(found.series.data):
                store.append(series=found.series.data.astype(np.float16))
            stored += len(found.responses)

            excluded = [*shown.excluded, *found.excluded]
            wanted |= set(clips)
            whole_runs |= shown.clips
            unshown += sum(each.clips for each in shown.excluded)
            causes += [f"{viewing.run.bold}, {each}" for each in excluded if each.clips]
            signs = np.packbits((found.series.data if volumes else found.responses) > 0)
            runs.append(
                {
                    "clips": [clip for clip, ok in zip(clips, found.usable, strict=True) if ok],
                    "times": found.times.tolist(),
                    "responses": len(found.responses),
                    "volumes": volumes,
                    "tr": found.series.tr,
                    "digest": hashlib.sha256(signs.tobytes()).hexdigest(),
                    "excluded": list(map(asdict, excluded)),
                }
            )
        lost = unshown + len(wanted - {clip for each in runs for clip in each["clips"]})
        counts = {"clips": unshown + len(whole_runs), "lost": lost}
        check_loss(subject, counts["clips"], lost, causes)
        store.attrs = {"subject": subject, "runs": runs, "files": _files(viewings), **counts}


def _prepare(row: Run, shown: Presentations, how: Preparation) -> Prepared:
    if row.betas:
        return prepare_betas(read_betas(row.bold, row.surfaces), shown.rows, how)
    scan = read_bold(row.bold, row.tr, row.surfaces)
    return prepare(scan, shown.times, how, row.confounds)


def _files(viewings: list[Viewing]) -> list[dict[str, object]]:
    ids = {file.path: file.id for viewing in viewings for file in viewing.shown}
    files = {MediaFile(p.name, id, p.stat().st_size, clip_count(p)) for p, id in ids.items()}
    return list(map(asdict, sorted(files)))
