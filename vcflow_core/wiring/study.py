"""The runs of a study, checked, and arranged as the rules ask for them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from vcflow_core.datasets.label_table import OwnLabel, read_label_table
from vcflow_core.datasets.run import Run
from vcflow_core.datasets.simulation.layout import demo_runs
from vcflow_core.datasets.table import read_runs
from vcflow_core.errors import UserError, reading, refuse
from vcflow_core.fmri.formats.names import companions
from vcflow_core.settings import Settings
from vcflow_core.stimuli.media import media_files
from vcflow_core.support.digests import digest, identity
from vcflow_core.wiring.fingerprint import fingerprint
from vcflow_core.wiring.keys import folder_name

CHECKED = Path(".snakemake", "vcflow", "checked")  # holds the digest of what last passed
ORIGIN = Path("work", "origin.json")
files_of = cache(media_files)


@cache
def stimulus_name(path: Path) -> str:
    """Safe as a folder name, and different for two files of the same name."""
    return f"{folder_name(path.stem)}-{digest(str(path))}"


class Study:
    def __init__(self, variants: Mapping[str, Settings]) -> None:
        settings = variants[""]
        self.is_demo = not settings.runs
        if self.is_demo:
            self.runs = demo_runs(settings.demo)
        else:
            self.runs, problems = read_runs([Path(table).expanduser() for table in settings.runs])
            self._check(problems, list(variants.values()))
        self._rows: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in self.runs:
            self._rows[run.subject, run.split].append(run)
        self.everyone = sorted({run.subject for run in self.runs})
        self.stimuli = {stimulus_name(run.stimulus): run.stimulus for run in self.runs}
        self._labels: dict[str, dict[str, list[OwnLabel]]] = {}
        self.simulated = any(run.simulated for run in self.runs)
        self._keep_simulated_apart()

    def _check(self, problems: list[str], variants: list[Settings]) -> None:
        """Opening every file takes seconds, so it is done only when something has changed."""
        fmri = [variant.fmri for variant in variants]
        try:
            files = identity(self.files(self.runs))
        except UserError:  # which the checks will report with the rest
            files = ""
        state = digest([self.runs, fmri, files, fingerprint("vcflow_core.datasets.checks")])
        if problems or not CHECKED.exists() or CHECKED.read_text() != state:
            from vcflow_core.datasets.checks import check_runs

            refuse([*problems, *check_runs(self.runs, fmri)])
            CHECKED.parent.mkdir(parents=True, exist_ok=True)
            CHECKED.write_text(state)

    def mark_folder(self) -> None:
        ORIGIN.parent.mkdir(exist_ok=True)
        ORIGIN.write_text(json.dumps({"simulated": self.simulated}))

    def _keep_simulated_apart(self) -> None:
        for path in [*Path("results").glob("*/model/model.json"), *filter(Path.exists, [ORIGIN])]:
            with reading(path, "JSON"):
                earlier = json.loads(path.read_bytes()).get("simulated")
            if earlier and not self.simulated:
                raise UserError(
                    f"{path.parts[0]}/ is from simulated data, and these runs are real. Give them "
                    "a folder of their own with --directory, or delete results/ and work/."
                )
            if self.is_demo and not earlier:
                raise UserError(
                    f"{path.parts[0]}/ is from real data, and without `runs` the demo would "
                    "replace it. Give --config runs=TABLE, or another --directory for the demo."
                )

    def rows(self, subject: str, split: str) -> list[Run]:
        return self._rows.get((subject, split), [])

    def subjects(self, split: str) -> list[str]:
        return sorted(subject for subject, its_split in self._rows if its_split == split)

    def others(self, subject: str, split: str) -> list[str]:
        return [name for name in self.subjects(split) if name != subject]

    def known(self, subject: str) -> str:
        if subject not in self.everyone:
            raise UserError(
                f"no subject {subject!r} in the runs. Choose from {', '.join(self.everyone)}."
            )
        return subject

    def trainers(self, subject: str, settings: Settings) -> list[str]:
        """Whose `train` rows the model for this subject learns from."""
        if settings.training.subjects == "own":
            if not self.rows(self.known(subject), "train"):
                raise UserError(
                    f"{subject} has no `train` runs for a model of their own. Add some."
                )
            return [subject]
        if not (others := self.others(self.known(subject), "train")):
            raise UserError(
                f"too few subjects: nobody but {subject} has `train` runs. Add another person's."
            )
        return others

    def tested(self, subject: str) -> str:
        if not self.rows(self.known(subject), "test"):
            raise UserError(f"{subject} has no run to decode. Give one the split `test`.")
        return subject

    def stimuli_of(self, subjects: Iterable[str], split: str) -> list[str]:
        """In the order of their paths, by which `Samples` numbers the clips."""
        paths = {run.stimulus for subject in subjects for run in self.rows(subject, split)}
        return [stimulus_name(path) for path in sorted(paths, key=str)]

    def pretrainers(self, subject: str, settings: Settings) -> list[str]:
        return self.others(subject, "pretrain") if settings.training.use_pretraining else []

    def training_runs(self, subject: str, settings: Settings) -> list[Run]:
        people = {
            "train": self.trainers(subject, settings),
            "pretrain": self.pretrainers(subject, settings),
        }
        return [
            run
            for split, names in people.items()
            for name in names
            for run in self.rows(name, split)
        ]

    def calibration_runs(self, subject: str, settings: Settings) -> list[Run]:
        if settings.calibration_minutes and not self.rows(self.known(subject), "train"):
            raise UserError(
                f"{subject} has no `train` run to be calibrated on. Add one, or set "
                "calibration_minutes to 0."
            )
        return self.rows(subject, "train") if settings.calibration_minutes else []

    def files(self, runs: Sequence[Run], *columns: str) -> list[Path]:
        """All that these columns lead to; by default, every column's. The demo's do not count."""
        found: set[Path] = set()
        for run in [] if self.is_demo else runs:
            for column in columns or ("bold", "stimulus", "events", "confounds"):
                if column == "bold":
                    found |= {run.bold, *companions(run.bold, run.surfaces)}
                elif path := getattr(run, column):
                    found.add(path)
        return sorted(file for path in found for file in files_of(path))

    def own_labels(self, stimulus: str, settings: Settings) -> dict[str, list[OwnLabel]]:
        if not (table := settings.targets.label_table):
            return {}
        if (key := digest([table, settings.targets.labels.concepts])) not in self._labels:
            stems = [file.stem for path in self.stimuli.values() for file in files_of(path)]
            names = settings.targets.labels.concepts.names
            self._labels[key] = read_label_table(Path(table).expanduser(), stems, names)
        stems = [file.stem for file in files_of(self.stimuli[stimulus])]
        return {stem: self._labels[key][stem] for stem in stems if stem in self._labels[key]}
