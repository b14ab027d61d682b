"""The runs of a study, arranged as the rules ask for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from vcflow_core.datasets.run import Run
from vcflow_core.datasets.simulation.layout import demo_runs
from vcflow_core.datasets.table import read_runs
from vcflow_core.errors import UserError, refuse
from vcflow_core.settings import Settings
from vcflow_core.stimuli.media import media_files
from vcflow_core.wiring.keys import digest


def stimulus_name(path: Path) -> str:
    """Safe as a folder name, and different for two files of the same name."""
    return f"{re.sub(r'[^A-Za-z0-9_.]+', '_', path.stem)[:60]}-{digest(str(path))}"


class Study:
    def __init__(self, settings: Settings) -> None:
        self.is_demo = not settings.runs
        if self.is_demo:
            self.runs = demo_runs(settings.demo)
        else:
            self.runs, problems = read_runs([Path(table).expanduser() for table in settings.runs])
            refuse(problems)
        self._rows = defaultdict(list)
        for run in self.runs:
            self._rows[run.subject, run.split].append(run)
        self.stimuli = {stimulus_name(path): path for path in {run.stimulus for run in self.runs}}

    def rows(self, subject: str, split: str) -> list[Run]:
        return self._rows.get((subject, split), [])

    def subjects(self, split: str) -> list[str]:
        return sorted(subject for subject, its_split in self._rows if its_split == split)

    def others(self, subject: str, split: str) -> list[str]:
        return [name for name in self.subjects(split) if name != subject]

    def trainers(self, subject: str) -> list[str]:
        """Whose `train` rows the model for this subject learns from."""
        everyone = sorted({run.subject for run in self.runs})
        if subject not in everyone:
            raise UserError(
                f"no subject {subject!r} in the runs. Choose from {', '.join(everyone)}."
            )
        if not (others := self.others(subject, "train")):
            raise UserError(
                f"too few subjects: nobody but {subject} has `train` runs. Add another person's."
            )
        return others

    def test_rows(self, subject: str) -> list[Run]:
        self.trainers(subject)
        if not (rows := self.rows(subject, "test")):
            raise UserError(f"{subject} has no run to decode. Give one the split `test`.")
        return rows

    def stimuli_of(self, subjects: Iterable[str], split: str) -> list[str]:
        """In the order of their paths, by which `Samples` numbers the clips."""
        paths = {run.stimulus for subject in subjects for run in self.rows(subject, split)}
        return [stimulus_name(path) for path in sorted(paths, key=str)]

    def simulated(self, subject: str) -> bool:
        """Whether any simulated scan enters this subject's results."""
        return any(
            run.simulated for run in self.runs if (run.subject == subject) == (run.split == "test")
        )

    def identity(self, paths: Sequence[Path]) -> str:
        """Changes when one of the files does, even for an older one, which Snakemake would miss."""
        if self.is_demo:  # Snakemake makes these files itself
            return ""
        files = [(file, file.stat()) for path in paths for file in media_files(path)]
        return digest([(file.name, status.st_size, int(status.st_mtime)) for file, status in files])
