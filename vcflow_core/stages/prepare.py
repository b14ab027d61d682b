"""Pairs each showing of a clip with one person's BOLD response to it."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vcflow_core.datasets.events import presentations
from vcflow_core.datasets.samples import MediaFile
from vcflow_core.datasets.viewings import Viewing
from vcflow_core.fmri.formats.readers import read_bold
from vcflow_core.fmri.prepare import Preparation, prepare
from vcflow_core.stimuli.video import clip_count
from vcflow_core.support.excluded import check_loss
from vcflow_core.support.progress import track
from vcflow_core.support.store import writing


def run(out: Path, subject: str, preparation: Preparation, viewings: list[Viewing]) -> None:
    runs, causes = [], []
    wanted: set[tuple[str, int]] = set()
    with writing(out) as store:
        stored = unshown = 0
        for viewing in track(viewings, "runs"):
            row, shown = viewing.run, presentations(viewing.run)
            chosen, clips = viewing.select(shown.files, shown.numbers)
            scan = read_bold(row.bold, row.tr, row.surfaces)
            found = prepare(scan, shown.times[chosen], preparation, row.confounds)
            store.append(
                bold=found.responses,
                window=stored + found.windows,
                series=np.float16(found.series.data),
            )
            stored += len(found.responses)
            excluded = [*shown.excluded, *found.excluded]
            wanted |= set(clips)
            unshown += sum(each.clips for each in shown.excluded)
            causes += [f"{row.bold}, {each}" for each in excluded if each.clips]
            runs.append(
                {
                    "clips": [clip for clip, ok in zip(clips, found.usable, strict=True) if ok],
                    "times": found.times.tolist(),
                    "volumes": len(found.series.data),
                    "digest": hashlib.sha256(np.packbits(found.series.data > 0)).hexdigest(),
                    "tr": found.series.tr,
                    "excluded": list(map(asdict, excluded)),
                }
            )
        lost = unshown + len(wanted - {clip for each in runs for clip in each["clips"]})
        check_loss(subject, unshown + len(wanted), lost, causes)
        files = {
            MediaFile(file.path.name, file.id, file.path.stat().st_size, clip_count(file.path))
            for viewing in viewings
            for file in viewing.shown
        }
        described = list(map(asdict, sorted(files)))
        store.attrs = {"subject": subject, "runs": runs, "files": described, "lost": lost}
