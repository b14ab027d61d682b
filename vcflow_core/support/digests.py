"""Short hashes that name a piece of work by all that decides it."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import to_jsonable_python


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=to_jsonable_python)


def digest(value: object, length: int = 8) -> str:
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:length]


def identity(files: Iterable[Path]) -> str:
    """Changes when one of the files does, even for an older one, which Snakemake would miss."""
    found = [(file.name, file.stat()) for file in files if os.path.exists(file)]
    return digest([(name, status.st_size, status.st_mtime_ns // 10**6) for name, status in found])
