"""What a stimulus is made of: one video, or a folder of images and videos."""

import os
from collections.abc import Iterator
from pathlib import Path

from vcflow_core.errors import UserError

IMAGES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ogv", ".wmv", ".gif")
SOUNDS = (".wav", ".mp3", ".flac", ".ogg", ".m4a", ".aac", ".aif", ".aiff")
MAX_FILES = 200_000


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGES


def visible_files(folder: Path) -> Iterator[Path]:
    """All below a folder, dangling links too, but nothing hidden, such as git-annex's objects."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def media_files(stimulus: Path) -> list[Path]:
    """The files of a stimulus, in the order in which their clips are stored."""
    if not stimulus.is_dir():
        return [stimulus]
    files = []
    for path in visible_files(stimulus):
        if path.suffix.lower() in IMAGES + VIDEOS:
            files.append(path)
        if len(files) > MAX_FILES:
            raise UserError(f"{stimulus}: over {MAX_FILES:,} files. Keep only those shown in it.")
    if not files:
        raise UserError(f"{stimulus}: holds no image or video. Name the folder that does.")
    return sorted(files)
