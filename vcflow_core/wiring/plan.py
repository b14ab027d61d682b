"""A study under one variant's settings: who is held out of each fold, and who is learnt from."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from vcflow_core.datasets.label_table import OwnLabel, read_label_table
from vcflow_core.datasets.viewings import Viewing
from vcflow_core.errors import UserError
from vcflow_core.settings import Settings
from vcflow_core.stimuli.media import media_files
from vcflow_core.support.digests import digest
from vcflow_core.wiring.models import Model, pretrained_models
from vcflow_core.wiring.study import Stimulus, Study

People = tuple[str, ...]


@dataclass(frozen=True)
class Learners:
    trainers: People  # whose `train` runs are learnt from
    pretrainers: People


class Plan:
    def __init__(self, study: Study, settings: Settings, variant: str, every: dict[str, "Plan"]):
        self.study, self.settings, self.variant = study, settings, variant
        self.variants = every  # by name; the main settings have the name ""

    @property
    def names(self) -> dict[str, str]:
        """The wildcard that puts a variant's results into their own folder."""
        return {"variant": self.variant and f"variants/{self.variant}/"}

    @cached_property
    def models(self) -> dict[str, Model]:
        return pretrained_models(self.settings)

    @cached_property
    def tested(self) -> list[str]:
        if not (subjects := self.study.subjects("test")):
            raise UserError("no run has the split `test` or `both`, so there is nothing to decode.")
        return subjects

    def held_out(self, subject: str) -> People:
        """The subject, and with `folds` the rest of their group."""
        folds, tested = self.settings.folds, self.study.subjects("test")
        if not folds or subject not in tested or self.settings.training.subjects == "own":
            return (self.study.known(subject),)
        return tuple(tested[tested.index(subject) % folds :: folds])

    @cache  # noqa: B019  plans live as long as the process
    def learners(self, subject: str | None) -> Learners:
        """Those of the fold that leaves this subject out; for None, nobody is left out."""
        held_out = self.held_out(subject) if subject else ()
        training, study = self.settings.training, self.study
        trainers = tuple(name for name in study.subjects("train") if name not in held_out)
        if training.people:  # a smaller number draws a subset of a larger one's
            drawn = sorted(trainers, key=lambda name: digest([self.settings.seed, name]))
            trainers = tuple(sorted(drawn[: training.people]))
        if subject and training.subjects == "own":
            if not study.viewings_of([subject], "train"):
                raise UserError(
                    f"{subject} has no `train` runs for a model of their own. Add some."
                )
            trainers = (subject,)
        if not trainers:
            raise UserError(
                f"too few subjects: nobody but {', '.join(held_out) or 'the tested'} has `train` "
                "runs. Add another person's."
            )
        pretrains = training.use_pretraining and self.settings.method == "vcflow"
        pretrainers = study.subjects("pretrain") if pretrains else []
        return Learners(trainers, tuple(name for name in pretrainers if name not in held_out))

    def calibrates(self, subject: str) -> bool:
        minutes = self.settings.calibration_minutes
        if minutes and self.settings.method != "vcflow":
            raise UserError(
                "only the method vcflow can be calibrated. Set calibration_minutes to 0."
            )
        if minutes and not self.study.viewings_of([subject], "train"):
            raise UserError(
                f"{subject} has no `train` run to be calibrated on. Add one, or set "
                "calibration_minutes to 0."
            )
        return bool(minutes)

    def parts(self, subject: str | None, tested: bool = True) -> dict[str, tuple[People, str]]:
        """Whose runs, of which split, play each part in a fold."""
        fold = self.learners(subject)
        parts = {"train": (fold.trainers, "train"), "pretrain": (fold.pretrainers, "pretrain")}
        if subject and tested:
            parts["calibration"] = (subject,) if self.calibrates(subject) else (), "train"
            parts["test"] = (subject,), "test"
        return {name: part for name, part in parts.items() if self.study.viewings_of(*part)}

    def viewings(self, subject: str | None, tested: bool = True) -> list[Viewing]:
        parts = self.parts(subject, tested).values()
        return [viewing for part in parts for viewing in self.study.viewings_of(*part)]

    @cache  # noqa: B019
    def simulated(self, subject: str | None) -> bool:
        return any(viewing.run.simulated for viewing in self.viewings(subject))

    @cached_property
    def library(self) -> list[Stimulus]:
        """The folders of `generation.library`."""
        found = []
        for folder in (Path(name).expanduser() for name in self.settings.generation.library):
            if not folder.is_dir():
                raise UserError(
                    f"setting generation.library: {folder} is no folder. Check the path."
                )
            paths = {id: path for path, id in self.study.contents.ids(media_files(folder)).items()}
            ids = tuple(sorted(paths))
            found.append(Stimulus(folder.name, ids, tuple(map(paths.__getitem__, ids)), True))
        return found

    @cached_property
    def own_labels(self) -> dict[str, list[OwnLabel]]:
        """By the id of their file."""
        targets = self.settings.targets
        if not targets.label_table:
            return {}
        viewings = (each for own in self.study.viewings.values() for each in own)
        shown = {(file.path.stem, file.id) for viewing in viewings for file in viewing.shown}
        stems = [file.stem for file in self.study.media]
        path = Path(targets.label_table).expanduser()
        labels = read_label_table(path, [*stems, *dict(shown)], targets.labels.concepts.names)
        return {file: labels[stem] for stem, file in sorted(shown) if stem in labels}
