# Functions of the wildcards: whose runs and which stimuli a job takes, and what it is told.

PRETRAINERS = {
    digest(people): people for people in (STUDY.others(name, "pretrain") for name in STUDY.everyone)
}
MODELS = {
    model_key(model): model
    for settings in VARIANTS.values()
    for model in pretrained_models(settings).values()
}
EXPERIMENTS = VARIANTS[""].experiments


def demo_files():
    folders = {str(run.stimulus) for run in STUDY.runs if run.events}
    named = {str(p) for run in STUDY.runs for p in (run.stimulus, run.bold, run.events) if p}
    return [directory(path) if path in folders else path for path in sorted(named)]


# fMRI. A job depends on its own rows of the run table, and on the columns that it reads.


def rows(wildcards):
    return STUDY.rows(wildcards.subject, wildcards.split)


def distinct(kind, runs):
    found = (run.model_dump(mode="json", include=set(kind.model_fields)) for run in runs)
    return list({as_json(row): row for row in found}.values())


def made_here(*columns):
    """Input: the demo's files. Users' files are watched through `identity` instead."""

    def paths(wildcards):
        found = {getattr(run, name) for run in rows(wildcards) for name in columns} - {None}
        return sorted(map(str, found)) if STUDY.is_demo else []

    return paths


def scan_files(wildcards):
    return STUDY.files(rows(wildcards), "bold")


def scans(wildcards):
    return {"scans": distinct(Scan, rows(wildcards)), "identity": identity(scan_files(wildcards))}


def confounds(wildcards):
    runs = rows(wildcards)
    tables = {str(run.bold): str(run.confounds) for run in runs if run.confounds}
    return {"tables": tables, "identity": identity(STUDY.files(runs, "confounds"))}


def showings(wildcards):
    return {
        "subject": wildcards.subject,
        "showings": distinct(Showing, rows(wildcards)),
        "identity": identity(STUDY.files(rows(wildcards), "stimulus", "events")),
    }


# Stimuli


def stimulus_file(wildcards):
    return str(STUDY.stimuli[wildcards.stimulus]) if STUDY.is_demo else []


def media(wildcards):
    return [] if STUDY.is_demo else files_of(STUDY.stimuli[wildcards.stimulus])


def stimulus(wildcards):
    return {"stimulus": STUDY.stimuli[wildcards.stimulus], "identity": identity(media(wildcards))}


def own_labels(wildcards):
    return {"own": STUDY.own_labels(wildcards.stimulus, settings_of(wildcards))}


# Folds


def pretrainers(wildcards):
    return PRETRAINERS[wildcards.people]


def pretraining_stimuli(wildcards):
    return STUDY.stimuli_of(pretrainers(wildcards), "pretrain")


def pretrained_encoder(wildcards):
    """One for all the folds whose held-out subject is not among its people."""
    people = STUDY.pretrainers(wildcards.subject, settings_of(wildcards))
    return made_by("pretrain", people=digest(people))(wildcards) if people else []


def trainers(wildcards):
    return STUDY.trainers(wildcards.subject, settings_of(wildcards))


def training_stimuli(wildcards):
    return STUDY.stimuli_of(trainers(wildcards), "train")


def fold_subjects(wildcards):
    return sorted({wildcards.subject, *trainers(wildcards)})


def calibration_samples(wildcards):
    runs = STUDY.calibration_runs(wildcards.subject, settings_of(wildcards))
    return made_by("shift_hrf", split="train")(wildcards) if runs else []


def tested(wildcards):
    return STUDY.tested(wildcards.subject)


def test_stimuli(wildcards):
    return STUDY.stimuli_of([tested(wildcards)], "test")


def same_test(wildcards):
    """The subject, and everyone else who was tested on any of the same stimuli."""
    shown = set(test_stimuli(wildcards))
    return [name for name in STUDY.subjects("test") if shown & {*STUDY.stimuli_of([name], "test")}]


def splits(wildcards):
    subject = STUDY.known(wildcards.subject)
    return [split for split in ("train", "test", "pretrain") if STUDY.rows(subject, split)]


def others_samples(wildcards):
    return [
        path
        for split in splits(wildcards)
        for name in STUDY.others(wildcards.subject, split)
        for path in made_by("shift_hrf", subject=[name], split=split)(wildcards)
    ]


def parts(wildcards):
    return list(range(settings_of(wildcards).generation.jobs))


# Results


def fold_runs(wildcards):
    learnt = STUDY.training_runs(wildcards.subject, settings_of(wildcards))
    own = STUDY.calibration_runs(wildcards.subject, settings_of(wildcards))
    return [*learnt, *own, *STUDY.rows(wildcards.subject, "test")]


def simulated(wildcards):
    return {"simulated": any(run.simulated for run in fold_runs(wildcards))}


def simulated_scans(wildcards):
    return {"simulated": any(r.simulated for r in STUDY.runs if r.subject == wildcards.subject)}


def about_subject(wildcards):
    return {"subject": wildcards.subject, **simulated(wildcards)}


def model_description(wildcards):
    settings = settings_of(wildcards)
    learnt = STUDY.training_runs(wildcards.subject, settings)
    kept = settings.model_dump(
        mode="json", include={"preset", "seed", "fmri", "targets", "generation"}
    )
    return {
        "description": {
            **kept,
            **simulated(wildcards),
            "trained_on": trainers(wildcards),
            "with_confounds": any(run.confounds for run in learnt),
        }
    }


def result_description(wildcards):
    settings = settings_of(wildcards)
    left_out = set(SHARED) - ({"demo"} if STUDY.is_demo else set())
    return {
        **about_subject(wildcards),
        "models": pretrained_models(settings),
        "settings": settings.model_dump(mode="json", exclude=left_out),
        "inputs": list(map(str, STUDY.files(fold_runs(wildcards)))),
    }


@plainly
def all_tested(wildcards):
    if not STUDY.subjects("test"):
        raise UserError("no run has the split `test`, so there is nothing to decode. Add one.")
    return STUDY.subjects("test")


def compared(wildcards):
    """An experiment's variants and subjects. `ablations` has every variant that is defined."""
    experiment = EXPERIMENTS.get(wildcards.experiment)
    names = experiment.variants if experiment else list(VARIANTS)[1:]
    subjects = all_tested(wildcards)[: None if experiment and experiment.every_subject else 1]
    return [(name, subject) for subject in subjects for name in [*names, ""]]


def compared_results(wildcards):
    folders = [
        f"variants/{name}/{subject}" if name else subject for name, subject in compared(wildcards)
    ]
    return expand("results/{folder}/metrics.json", folder=folders)
