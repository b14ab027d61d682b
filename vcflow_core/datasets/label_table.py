"""Users' own captions and concepts, which take the place of the model's for the clips they name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from vcflow_core.errors import refuse
from vcflow_core.settings import Section
from vcflow_core.stimuli.media import IMAGES, VIDEOS
from vcflow_core.support.tables import caseless, read_table


class OwnLabel(Section):
    clip: int | None  # None: every clip of the file
    caption: str | None
    concepts: list[str] | None


def read_label_table(
    path: Path, stems: Sequence[str], concepts: Sequence[str]
) -> dict[str, list[OwnLabel]]:
    """The labels of each file, by its stem; those for a whole file come first."""
    known_stems = {caseless(stem): stem for stem in stems}
    known = {caseless(name): name for name in concepts}
    labels, problems = defaultdict(list), []
    for line, row in read_table(path, ["video"]).items():
        file = PureWindowsPath(row.get("video", ""))  # splits at both kinds of slash
        clip = re.sub(r"(?<=\d)[.,]0+$", "", row.get("clip", ""))  # pandas writes 13 as 13.0
        stem = caseless(file.stem if file.suffix.lower() in IMAGES + VIDEOS else file.name)
        names = [caseless(name.strip()) for name in re.split("[,;|]", row.get("concepts", ""))]
        names = [name for name in names if name]
        faults = [
            f"unknown concept {name!r}. Add it to targets.labels.concepts."
            for name in names
            if name not in known
        ]
        if stem not in known_stems:
            faults.append(f"no stimulus file is named {file.name!r}. Check the name.")
        if clip and not clip.isdecimal():
            faults.append(f"clip {clip!r} is not a whole number. Count clips from 0.")
        if "caption" not in row and not names:
            faults.append("has neither a `caption` nor `concepts`. Give one, or delete the row.")
        problems += [f"{path}, line {line}: {fault}" for fault in faults]
        if not faults:
            label = OwnLabel(
                clip=int(clip) if clip else None,
                caption=row.get("caption"),
                concepts=[known[name] for name in names] or None,
            )
            labels[known_stems[stem]].append(label)
    refuse(problems)
    return {
        stem: sorted(own, key=lambda label: -1 if label.clip is None else label.clip)
        for stem, own in labels.items()
    }
