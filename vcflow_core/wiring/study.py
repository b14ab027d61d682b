"""The runs of a study, checked, and arranged as the stages ask for them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from vcflow_core.datasets.run import Run
from vcflow_core.datasets.simulation.layout import demo_runs, demo_stimuli
from vcflow_core.datasets.table import PATHS, read_runs
from vcflow_core.datasets.viewings import Shown, Viewing, split_runs
from vcflow_core.errors import UserError
from vcflow_core.fmri.formats.names import companions
from vcflow_core.settings import Demo, Settings
from vcflow_core.stimuli.media import media_files
from vcflow_core.support.contents import Contents, status
from vcflow_core.support.digests import digest
from vcflow_core.support.files import write_json
from vcflow_core.wiring.environment import CACHE
from vcflow_core.wiring.fingerprint import fingerprint
from vcflow_core.wiring.job import Task, intermediate, labelled

SHOWN = TypeAdapter(list[list[Shown]])


@intermediate("fmri")
def simulate(demo: Demo) -> Task:
    """Write the demo: simulated movies and scans, and their run table."""
    return Task(labelled("demo"), {"demo": demo})


@dataclass(frozen=True, eq=False)
class Stimulus:
    """What one split shows of a video or a folder. Copies of it are the same Stimulus."""

    name: str
    ids: tuple[str, ...]
    paths: tuple[Path, ...]
    is_library: bool = False


class Study:
    def __init__(self, variants: Mapping[str, Settings]) -> None:
        settings = variants[""]
        CACHE.mkdir(parents=True, exist_ok=True)
        self.contents = Contents(CACHE / "contents.json")
        self.sources = [] if settings.runs else [simulate(settings.demo)]  # of the runs' files
        self.media: list[Path] = []  # all the files of the stimuli, shown or not
        if self.sources:
            self.runs, shown = self._demo(settings.demo)
        else:
            self.runs, problems = read_runs([Path(table).expanduser() for table in settings.runs])
            shown = self._checked(problems, list(variants.values()))
        self.simulated = any(run.simulated for run in self.runs)
        self.everyone = tuple(sorted({run.subject for run in self.runs}))
        self.viewings: dict[tuple[str, str], list[Viewing]] = {}  # by subject and split
        for viewing in split_runs(self.runs, shown, settings.holdout.share):
            self.viewings.setdefault((viewing.run.subject, viewing.split), []).append(viewing)
        stimuli = _stimuli(each for own in self.viewings.values() for each in own)
        self._seen = {
            key: {stimuli[viewing.run.stimulus, viewing.split] for viewing in own}
            for key, own in self.viewings.items()
        }
        self._ids = self.contents.ids(self.files(self.runs))

    def _demo(self, demo: Demo) -> tuple[list[Run], list[list[Shown]]]:
        """Its files do not exist yet, so their ids come from the job that will write them."""
        job = self.sources[0]
        runs = demo_runs(demo, Path(job.path))
        return runs, [
            [
                Shown(path, digest([job.key, path.name], 16), frozenset(range(n)))
                for path, n in files.items()
            ]
            for files in (demo_stimuli(demo, run) for run in runs)
        ]

    def _checked(self, problems: list[str], variants: list[Settings]) -> list[list[Shown]]:
        """Opening every file takes seconds, so it is done only when something has changed."""
        fmri, share = [variant.fmri for variant in variants], variants[0].holdout.share
        try:
            stimuli = {run.stimulus for run in self.runs}
            self.media = [file for path in stimuli for file in media_files(path)]
            files = {str(path): status(path) for path in [*self.files(self.runs), *self.media]}
        except UserError:  # which the checks will report with the rest
            files = {}
        state = digest([self.runs, fmri, share, files, fingerprint("vcflow_core.datasets.checks")])
        record = CACHE / f"checked-{state}.json"
        if not problems and record.exists():
            return SHOWN.validate_json(record.read_bytes())
        from vcflow_core.datasets.checks import check_runs

        shown = check_runs(self.runs, fmri, share, self.contents, problems)
        write_json(record, SHOWN.dump_python(shown, mode="json"))
        return shown

    def subjects(self, split: str) -> list[str]:
        return sorted(subject for subject, its_split in self.viewings if its_split == split)

    def known(self, subject: str) -> str:
        if subject not in self.everyone:
            raise UserError(
                f"no subject {subject!r} in the runs. Choose from {', '.join(self.everyone)}."
            )
        return subject

    def viewings_of(self, subjects: Iterable[str], split: str) -> list[Viewing]:
        return [each for subject in subjects for each in self.viewings.get((subject, split), [])]

    def stimuli_of(self, subjects: Iterable[str], split: str) -> list[Stimulus]:
        found = {each for subject in subjects for each in self._seen.get((subject, split), ())}
        return sorted(found, key=lambda stimulus: stimulus.ids)

    def files(self, runs: Iterable[Run]) -> list[Path]:
        """Those that preparing these runs may read, besides the stimuli. The demo has none."""
        return [] if self.sources else [path for run in runs for path in _files(run)]

    @cache  # noqa: B019  a study lives as long as the process
    def paths(self, subject: str, split: str) -> set[str]:
        """Of all the user's files that these runs are made from."""
        viewings = [] if self.sources else self.viewings[subject, split]
        stimuli = [file.path for viewing in viewings for file in viewing.shown]
        return set(map(str, [*self.files(viewing.run for viewing in viewings), *stimuli]))

    def content(self, viewing: Viewing) -> object:
        """All that decides a run's responses, with no folder in it."""
        run = viewing.run
        files = [(path.name, self._ids.get(path)) for path in _files(run)]
        columns = run.model_dump(exclude={"subject", "split", "origin", "simulated", *PATHS})
        return [
            columns,
            files,
            [(file.path.name, file.id, sorted(file.numbers)) for file in viewing.shown],
        ]


def _files(run: Run) -> list[Path]:
    tables = filter(None, (run.events, run.confounds))
    return [run.bold, *companions(run.bold, run.surfaces), *tables]


def _stimuli(viewings: Iterable[Viewing]) -> dict[tuple[Path, str], Stimulus]:
    """By the run table's `stimulus`, and the split."""
    files: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for viewing in viewings:
        files[viewing.run.stimulus, viewing.split] |= {f.id: f.path for f in viewing.shown}
    distinct: dict[tuple[str, ...], Stimulus] = {}
    found = {}
    for (path, split), by_id in sorted(files.items()):
        ids = tuple(sorted(by_id))
        stimulus = Stimulus(path.stem, ids, tuple(by_id[each] for each in ids))
        found[path, split] = distinct.setdefault(ids, stimulus)
    return found
