"""Short hashes that name a piece of work by all that decides it."""

import hashlib
import json
from pathlib import Path

from pydantic_core import to_jsonable_python


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=to_jsonable_python)


def digest(value: object, length: int = 8) -> str:
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
