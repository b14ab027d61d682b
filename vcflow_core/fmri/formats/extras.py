"""Libraries that only some formats need."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vcflow_core.errors import UserError


@contextmanager
def needing(extra: str, path: Path) -> Iterator[None]:
    """Turn a failed import into a UserError that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{path}: reading it needs {error.name}. Run `pip install 'vcflow[{extra}]'`."
        ) from None
