"""Each predicted clip's matches in a library, as they are stored and as a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from vcflow_core.methods.predictions import TILES, Match
from vcflow_core.support.files import atomic, read_json, write_json

MATCHES = "matches.json"
Entry = tuple[str, int, str]  # of a library: a file's id, the clip's number, and the file's name


def write_matches(out: Path, matches: Iterable[Match], library: Sequence[Entry]) -> None:
    rows = [
        {
            "row": row,
            "rank": rank,
            **dict(zip(("file", "source_clip", "source"), library[entry], strict=True)),
            "probability": probability,
            "tile": match.shown.index(entry) + 1 if entry in match.shown else None,
        }
        for row, match in enumerate(matches)
        for rank, (entry, probability) in enumerate(match.closest.items(), 1)
    ]
    with atomic(out) as folder:
        write_json(folder / MATCHES, rows)


def _shown(matches: Path) -> list[list[dict[str, Any]]]:
    tiles = defaultdict(list)
    for row in (row for row in read_json(matches / MATCHES) if row["tile"]):
        tiles[row["row"]].append(row)
    return [sorted(own, key=lambda row: row["tile"]) for own in tiles.values()]


def shown_clips(matches: Path) -> list[tuple[str, int]]:
    """The id and number of TILES library clips for each predicted one. A lone clip is repeated."""
    tiles = ((own * TILES)[:TILES] for own in _shown(matches))
    return [(row["file"], row["source_clip"]) for own in tiles for row in own]


def sources(matches: Path) -> list[str]:
    return [
        "retrieved from " + "; ".join(f"{row['source']}, clip {row['source_clip']}" for row in own)
        for own in _shown(matches)
    ]


def match_table(matches: Path, clips: pd.DataFrame) -> pd.DataFrame:
    """`clips` has the columns that name each predicted clip."""
    found = pd.DataFrame(read_json(matches / MATCHES)).set_index("row")
    return clips.join(
        found[["rank", "source", "source_clip", "probability", "tile"]].astype({"tile": "Int64"})
    )
