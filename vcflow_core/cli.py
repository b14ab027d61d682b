"""The `vcflow` command. Each subcommand imports what it needs, so that help comes at once."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from vcflow_core.errors import FAILURE_MARK, UserError
from vcflow_core.support.progress import log, show_log

EXAMPLES = """examples:
  vcflow run --cores 8 results/sub1/metrics.json        the simulated demo, in this folder
  vcflow runs cc2017 video_fmri_dataset > runs.tsv
  vcflow run --cores 8 --config runs=runs.tsv preset=paper
  vcflow decode results/sub1/model scan.dtseries.nii --out decoded
  vcflow score true_clips decoded_clips --out metrics.json
"""
# These take Snakemake's arguments.
OF_THE_WORKFLOW = {
    "run": "run the workflow here; takes Snakemake's arguments",
    "check": "show the study, and what a run would cost; takes run's options, and --try",
    "config": "print the settings in force; takes run's options",
    "clean": "remove what no result or variant uses; takes run's options, and --dry-run",
}
CALIBRATION_OPTIONS = ("onset", "duration", "confounds")


def _snakemake_arguments(arguments: Sequence[str]) -> list[str]:
    from vcflow_core.config import PIPELINE

    # `--profile slurm` finds the profile that the package carries.
    shipped = {path.name: str(path) for path in (PIPELINE / "workflow" / "profiles").glob("*")}
    resolved = [
        shipped.get(word, word) if before == "--profile" and not Path(word).exists() else word
        for before, word in zip(["", *arguments], arguments, strict=False)
    ]
    return ["--snakefile", str(PIPELINE / "Snakefile"), *resolved]


def _workflow(command: str, arguments: Sequence[str]) -> None:
    arguments = _snakemake_arguments(arguments)
    if command == "run":
        os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
    from vcflow_core.wiring import commands

    getattr(commands, command)(arguments)


def _runs(options: argparse.Namespace) -> None:
    from vcflow_core.datasets import bids, cc2017, mosaic
    from vcflow_core.datasets.table import write_runs

    folder = options.folder
    if options.layout == "cc2017":
        runs, absent = cc2017.find_runs(folder)
    elif options.layout == "mosaic":
        runs, absent = mosaic.find_runs(folder, options.stimuli, options.events, options.split)
    else:
        derivatives = folder / "derivatives" / "fmriprep"
        runs, absent = bids.find_runs(
            folder,
            options.derivatives or (derivatives if derivatives.is_dir() else derivatives.parent),
            options.stimuli or folder / "stimuli",
            options.split,
            options.prefix,
            options.task,
            options.session,
            options.confounds,
            options.stimulus_column,
        )
    for problem in absent:
        log.warning("left out: %s", problem)
    if not runs:
        raise UserError(f"{folder}: no usable run was found. Check the folders and the options.")
    write_runs(sys.stdout, runs)
    log.info("%d runs of %d subjects", len(runs), len({run.subject for run in runs}))


def _decode(options: argparse.Namespace) -> None:
    from vcflow_core.decoding.command import decode_files

    own = {name: getattr(options, f"calibration_{name}") for name in CALIBRATION_OPTIONS}
    if any(own.values()) and not options.calibration:
        raise UserError("the --calibration-... options need --calibration BOLD MOVIE. Add it.")
    scan, movie = options.calibration or (None, None)
    decode_files(
        options.model,
        options.bold,
        options.out,
        options.average,
        options.overwrite,
        max(1, options.batch),
        options.confounds,
        scan and {"bold": scan, "movie": movie, **own},
        not options.no_video,
        options.library,
        options.query,
        tr=options.tr,
        onset=options.onset,
        duration=options.duration,
        surfaces=options.surfaces,
    )


def _score(options: argparse.Namespace) -> None:
    from vcflow_core.api import score_videos
    from vcflow_core.support.files import write_json

    if options.out.is_dir():
        raise UserError(
            f"{options.out}: is a folder. Give --out a file name, such as metrics.json."
        )
    options.out.parent.mkdir(parents=True, exist_ok=True)
    scores = score_videos(options.truth, options.decoded, options.preset, options.configfile)
    write_json(options.out, scores)
    print(f"{'':12} {'value':>8} {'shuffled':>9}")
    for name, score in scores["metrics"].items():
        shuffled = "" if score["shuffled"] is None else f"{score['shuffled']:.3f}"
        print(f"{name:12} {score['value']:8.3f} {shuffled:>9}")


def _add_runs(parser: argparse.ArgumentParser) -> None:
    layouts = parser.add_subparsers(dest="layout", required=True, metavar="LAYOUT")
    about = "the cc2017 data set, as it is published"
    cc2017 = layouts.add_parser("cc2017", help=about, description=f"Run table for {about}.")
    cc2017.add_argument("folder", type=Path, metavar="DIR", help="video_fmri_dataset")
    about = "MOSAIC's single-trial betas"
    add = layouts.add_parser(
        "mosaic", help=about, description=f"Run table for {about}."
    ).add_argument
    add("folder", type=Path, metavar="DIR", help="holds the .hdf5 files")
    add("--stimuli", type=Path, required=True, metavar="S", help="the images and videos shown")
    add("--split", choices=("train", "test", "pretrain"), help="default: each trial's phase")
    add(
        "--events",
        type=Path,
        default="events",
        metavar="E",
        help="gets the trials; default: events",
    )
    about = "BIDS events with fMRIPrep derivatives"
    add = layouts.add_parser("bids", help=about, description=f"Run table for {about}.").add_argument
    add("folder", type=Path, metavar="DIR", help="the raw BIDS data set")
    add("--derivatives", type=Path, metavar="D", help="default: DIR/derivatives/fmriprep")
    add(
        "--stimuli", type=Path, metavar="S", help="the files that events name; default: DIR/stimuli"
    )
    splits = "train", "test", "both", "pretrain"
    add("--split", choices=splits, help="default: by `train` or `test` in the name, else `both`")
    add("--stimulus-column", metavar="NAME", help="of the events; default: stim_file")
    add("--prefix", default="", metavar="P", help="put before subject names, to keep studies apart")
    add("--task", nargs="+", default=[], metavar="GLOB", help="only these tasks")
    add("--session", nargs="+", default=[], metavar="GLOB", help="only these sessions")
    add("--confounds", action="store_true", help="have each run's confounds regressed out")


def _add_decode(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a results/SUBJECT/model folder")
    add("bold", type=Path, nargs="+", metavar="BOLD", help="CIFTI, left GIFTI or NIfTI files")
    add("--out", type=Path, required=True, metavar="DIR", help="gets a folder for each scan")
    add("--average", action="store_true", help="the scans are repeats: decode their average")
    add("--tr", type=float, metavar="S", help="seconds between volumes; default: the file's")
    add("--onset", type=float, default=0, metavar="S", help="when the video starts; default: 0")
    add("--duration", type=float, metavar="S", help="how long it lasts; default: all of the scan")
    add("--confounds", type=Path, nargs="+", metavar="TSV", help="fMRIPrep's, one for each scan")
    add("--surfaces", type=Path, metavar="GII", help="the person's left white fs_LR surface")
    add("--batch", type=int, default=4, metavar="N", help="clips generated at a time; default: 4")
    add(
        "--library",
        type=Path,
        metavar="DIR",
        help="also the closest clips of these videos or images",
    )
    add(
        "--query", nargs="+", default=[], metavar="TEXT", help="a column in clips.tsv for each text"
    )
    add("--no-video", action="store_true", help="numbers only, in seconds")
    add("--overwrite", action="store_true", help="replace earlier results for these scans")
    about = "Optional: the same person watched a few minutes of a movie that MODEL was trained on."
    add = parser.add_argument_group("calibration", about).add_argument
    add("--calibration", nargs=2, metavar=("BOLD", "MOVIE"), help="that scan, and the movie's name")
    add("--calibration-onset", type=float, default=0, metavar="S", help="as --onset")
    add("--calibration-duration", type=float, metavar="S", help="as --duration")
    add("--calibration-confounds", type=Path, metavar="TSV", help="as --confounds")


def _add_score(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("truth", type=Path, metavar="TRUTH", help="a folder of the clips that were seen")
    add("decoded", type=Path, metavar="DECODED", help="a folder of clips with the same file stems")
    add("--out", type=Path, default="metrics.json", metavar="JSON", help="default: metrics.json")
    add("--preset", default="small", help="whose classifiers to use; default: small")
    add("--configfile", type=Path, metavar="YAML", help="settings that override the preset's")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "vcflow",
        description="Decode video from the fMRI of a person the model has never seen.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"vcflow {version('vcflow')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, about in OF_THE_WORKFLOW.items():
        commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
    for name, about, add_arguments, action in (
        ("runs", "write a data set's run table to standard output", _add_runs, _runs),
        ("decode", "turn a new person's scans into video", _add_decode, _decode),
        ("score", "score any method's clips against the truth", _add_score, _score),
    ):
        command = commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
        command.set_defaults(action=action)
        add_arguments(command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    show_log("vcflow")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as in the workflow's jobs
    try:
        command = arguments[0] if arguments else ""
        if command == "run" or (command in OF_THE_WORKFLOW and not {"-h", "--help"} & {*arguments}):
            _workflow(command, arguments[1:])
        else:
            parser = _parser()
            options = parser.parse_args(arguments)
            getattr(options, "action", lambda _: parser.print_help())(options)
    except (UserError, OSError) as error:
        print(f"{FAILURE_MARK}{error}", file=sys.stderr)
        return 1
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":
            raise
        print(f"{FAILURE_MARK}the GPU ran out of memory. Lower --batch.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
