"""Delimited text tables, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from vcflow_core.errors import UserError, reading

MAX_BYTES = 100 << 20
TITLE_LINES = 20  # how far down the header may be
EMPTY = ("", "n/a")
Column = str | tuple[str, ...]  # a name, or several of which one is enough
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_table(
    path: Path, required: Collection[Column], empty: Collection[str] = EMPTY
) -> dict[int, dict[str, str]]:
    """The rows by line number, with lower-case column names and without their `empty` cells."""
    with reading(path, "a table in UTF-8 text (in a spreadsheet, save as CSV UTF-8)", csv.Error):
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path}: over {MAX_BYTES >> 20} MB. Check that this is the table.")
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        start, delimiter, header = _find_header(path, lines, required)
    rows = {
        line: {
            name: cell.strip()
            for name, cell in zip(header, cells, strict=False)
            if name and cell.strip().lower() not in empty
        }
        for line, cells in _records(path, lines, start, delimiter, len(header))
    }
    _settle_commas(rows.values())
    return rows


def _records(
    path: Path, lines: list[str], start: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row that is not blank."""
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while (line := start + reader.line_num + 1) <= len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        # A cell may hold line breaks, but whole rows inside one lie between two stray quotes.
        own = lines[line - 1 : start + reader.line_num]
        if cells is None or sum(text.count(delimiter) >= width - 1 for text in own) > 1:
            raise UserError(
                f"{path}, line {line}: a quote is not closed at the end of its cell. "
                "Close it there, or delete it."
            )
        if "".join(cells[width:]).strip():
            raise UserError(
                f"{path}, line {line}: too many cells. Quote any that hold {delimiter!r}."
            )
        if "".join(cells).strip():
            yield line, cells


def _settle_commas(rows: Collection[dict[str, str]]) -> None:
    """Write 4,002 as 4.002 in a column where another cell shows the comma to be decimal."""
    decimal = {name for row in rows for name, cell in row.items() if _has_decimal_comma(cell)}
    for row in rows:
        for name in decimal & row.keys():
            if MAYBE_THOUSANDS.fullmatch(row[name]):
                row[name] = row[name].replace(",", ".")


def _has_decimal_comma(text: str) -> bool:
    return (
        "," in text and bool(COMMA_NUMBER.fullmatch(text)) and not MAYBE_THOUSANDS.fullmatch(text)
    )


def _find_header(
    path: Path, lines: list[str], required: Collection[Column]
) -> tuple[int, str, list[str]]:
    """The line after the header, the delimiter and the column names."""
    choices = [(column,) if isinstance(column, str) else column for column in required]
    wanted = {" or ".join(names): {name.lower() for name in names} for names in choices}
    absent = list(wanted)
    for number, line in enumerate(lines[:TITLE_LINES], 1):
        for delimiter in "\t,;|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            lacking = [column for column, names in wanted.items() if names.isdisjoint(header)]
            absent = min(absent, lacking, key=len)
            if not lacking:
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise UserError(f"{path}: two columns are named {twice[0]}. Keep one.")
                return number, delimiter, header
    raise UserError(
        f"{path}: no column named {', '.join(absent)}. The header must name "
        f"{', '.join(wanted)}, separated by tabs, commas or semicolons."
    )


def number(text: str) -> float:
    """A cell's value. A decimal comma is accepted where it cannot be a thousands separator."""
    try:
        return float(text.replace(",", ".") if _has_decimal_comma(text) else text)
    except ValueError:
        raise UserError(f"{text!r} is not a plain number. Write it like 2.5") from None


def caseless(name: str) -> str:
    """Equal for names that differ only in case or in Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()
