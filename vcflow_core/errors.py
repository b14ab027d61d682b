"""The one error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

FAILURE_MARK = "error: "  # starts the line that says why a job failed


class UserError(ValueError):
    """Bad input. The message names the file, the cause and the remedy, and needs no traceback."""


def refuse(problems: Iterable[str]) -> None:
    """Raise all the problems as one error, if there are any."""
    found = list(dict.fromkeys(problems))
    if len(found) == 1:
        raise UserError(found[0])
    if found:
        raise UserError("\n  - ".join([f"{len(found)} problems:", *found]))


@contextmanager
def reading(path: str | PathLike[str], what: str, *failures: type[Exception]) -> Iterator[None]:
    """Turn a library's failure to read a file into a UserError."""
    unreadable: tuple[type[Exception], ...] = (OSError, ValueError, EOFError, *failures)
    try:
        yield
    except UserError:
        raise
    except FileNotFoundError:
        raise UserError(missing(Path(path))) from None
    except unreadable as error:
        raise UserError(
            f"{path}: not readable as {what} ({error}). Check that it is complete and of that kind."
        ) from None


def missing(path: Path) -> str:
    if path.is_symlink():
        return (
            f"{path}: a link to a file that is not there. In a DataLad data set, `datalad get` it."
        )
    return f"{path}: no such file. Check the path."
