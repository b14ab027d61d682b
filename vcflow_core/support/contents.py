"""Users' files are known by their content, so copying, moving or touching one changes nothing."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from vcflow_core.support.digests import file_digest
from vcflow_core.support.files import read_json, write_json
from vcflow_core.support.progress import track


def status(path: Path) -> list[int]:
    """Changes whenever the file does, even if its modification time is put back."""
    try:
        found = path.stat()
    except OSError:
        return []
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


class Contents:
    """Reads a file again only when its status has changed."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.known: dict[str, tuple[list[int], str]] = read_json(cache) if cache.exists() else {}

    def ids(self, paths: Iterable[Path]) -> dict[Path, str]:
        """The digest of each file that exists."""
        now = {path: found for path in paths if (found := status(path))}
        changed = [path for path in now if self.known.get(str(path), [None])[0] != now[path]]
        if changed:
            with ThreadPoolExecutor() as pool:
                digests = pool.map(file_digest, changed)
                for path, its_digest in zip(
                    track(changed, "reading new files"), digests, strict=True
                ):
                    self.known[str(path)] = now[path], its_digest
            write_json(self.cache, self.known)
        return {path: self.known[str(path)][1] for path in now}
