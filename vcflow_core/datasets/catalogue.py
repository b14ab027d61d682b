"""The files of a stimulus, by the names that events give them."""

import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path, PurePath, PureWindowsPath

from vcflow_core.errors import UserError, missing
from vcflow_core.stimuli.media import IMAGES, SOUNDS, VIDEOS, is_image, media_files, visible_files
from vcflow_core.support.tables import caseless

EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,3}")  # unlike the end of `clip_start_28.0`


def _parsed(name: str) -> PurePath:
    return PureWindowsPath(caseless(name))  # splits at both kinds of slash


def _is_visual(name: str) -> bool:
    """Whether a name has an image's or a video's extension, or none."""
    suffix = _parsed(name).suffix
    return suffix in IMAGES + VIDEOS or not EXTENSION.fullmatch(suffix)


class Catalogue:
    def __init__(self, stimulus: Path) -> None:
        self.stimulus = stimulus
        self.files = media_files(stimulus)
        self.by_stem = defaultdict(list)
        for file in self.files:
            self.by_stem[caseless(file.stem)].append(file)
        parents = {file.parent for file in self.files} - {stimulus.parent}
        self.folders = {caseless(parent.name) for parent in parents - {stimulus}}

    @cached_property
    def sounds(self) -> set[str]:
        files = visible_files(self.stimulus)
        return {caseless(file.stem) for file in files if file.suffix.lower() in SOUNDS}

    def find(self, name: str) -> Path | None:
        """The file that an event names, with or without its folders and its extension.

        None if the name is that of a sound, or of another file that shows nothing.
        """
        wanted = _parsed(name)
        found = self._candidates(wanted)
        if not found and (not _is_visual(name) or wanted.name in self.sounds):
            return None
        if len(found) > 1:
            scores = [self._likeness(file, name) for file in found]
            found = [file for file, own in zip(found, scores, strict=True) if own == max(scores)]
        if len(found) != 1:
            fault = f"has {len(found)} files named" if found else "has no file named"
            raise UserError(f"{self.stimulus} {fault} {name!r}. It must hold exactly one.")
        if not found[0].exists():
            raise UserError(missing(found[0]))
        return found[0]

    def _candidates(self, wanted: PurePath) -> list[Path]:
        """A converted copy may stand in for a file, but not one of another kind or folder."""
        same_stem = self.by_stem.get(wanted.stem, [])
        if wanted.suffix in IMAGES + VIDEOS:
            found = [file for file in same_stem if is_image(file) == (wanted.suffix in IMAGES)]
        else:
            found = [file for file in same_stem if file.suffix.lower() == wanted.suffix]
        found = found or self.by_stem.get(wanted.name, [])
        if wanted.parent.name in self.folders:
            return [file for file in found if wanted.parent.name in _parsed(str(file)).parts]
        return found

    def _likeness(self, file: Path, name: str) -> tuple[bool, int, bool]:
        """Whether the path is exact, how many folders agree, and whether the extension does."""
        own, wanted = _parsed(str(file)), _parsed(name)
        folders = zip(own.parent.parts[::-1], wanted.parent.parts[::-1], strict=False)
        shared = list(takewhile(lambda pair: pair[0] == pair[1], folders))
        return file == self.stimulus / name, len(shared), own.suffix == wanted.suffix


catalogue = cache(Catalogue)
