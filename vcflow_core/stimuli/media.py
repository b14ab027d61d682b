"""What a stimulus is made of: one video, or a folder of images and videos."""

from pathlib import Path

from vcflow_core.errors import UserError

IMAGES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ogv", ".wmv", ".gif")
MAX_FILES = 200_000


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGES


def media_files(stimulus: Path) -> list[Path]:
    """The files of a stimulus, in the order in which their clips are stored."""
    if not stimulus.is_dir():
        return [stimulus]
    files = []
    for path in stimulus.rglob("*"):
        if path.suffix.lower() in IMAGES + VIDEOS and not path.name.startswith("."):
            files.append(path)
        if len(files) > MAX_FILES:
            raise UserError(f"{stimulus}: over {MAX_FILES:,} files. Keep only those shown in it.")
    if not files:
        raise UserError(f"{stimulus}: holds no image or video. Name the folder that does.")
    return sorted(files)
