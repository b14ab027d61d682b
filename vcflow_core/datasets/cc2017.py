"""The published layout of cc2017 (Wen et al. 2018, doi 10.4231/R7SF2TCW)."""

from pathlib import Path

from vcflow_core.datasets.run import Run
from vcflow_core.errors import UserError

TR = 2.0  # the files' headers are not to be trusted for it
REPEATS = {f"seg{n}": 2 for n in range(1, 19)} | {f"test{n}": 10 for n in range(1, 6)}
FROM_THE_START = ("test2", "test3", "test4", "test5")  # the other scans begin 2 s into the movie
OUT_OF_SYNC = (3, "test2", 9)  # subject, segment and repeat; by about 10 s


def find_runs(folder: Path) -> tuple[list[Run], list[str]]:
    """The runs that are there, and what is missing. CIFTI is preferred to the MNI volume."""
    folder = folder.absolute()
    if (folder / "video_fmri_dataset").is_dir():
        folder /= "video_fmri_dataset"
    if not (folder / "stimuli").is_dir():
        raise UserError(
            f"{folder}: has no `stimuli` folder. Give video_fmri_dataset, with the stimuli and "
            "each subject's archive unpacked in it."
        )
    movies = {segment: folder / "stimuli" / f"{segment}.mp4" for segment in REPEATS}
    absent = [f"{movie} is missing" for movie in movies.values() if not movie.exists()]
    runs = []
    for subject in (1, 2, 3):
        scans = folder / f"subject{subject}" / "fmri"
        if not scans.is_dir():
            absent.append(f"{scans} is missing")
            continue
        for segment in (segment for segment in REPEATS if movies[segment].exists()):
            for repeat in range(1, REPEATS[segment] + 1):
                if (subject, segment, repeat) == OUT_OF_SYNC:
                    continue
                names = _spellings(scans / segment, f"{segment}_{repeat}")
                if bold := next((path for path in names if path.exists()), None):
                    runs.append(_run(subject, segment, movies[segment], bold))
                else:
                    absent.append(f"{names[0]} is missing, and so is its MNI volume")
    return runs, absent


def _spellings(folder: Path, name: str) -> list[Path]:
    return [
        folder / "cifti" / f"{name}_Atlas.dtseries.nii",
        folder / "mni" / f"{name}_mni.nii.gz",
        folder / "mni" / f"{name}.mni.nii.gz",
    ]


def _run(subject: int, segment: str, movie: Path, bold: Path) -> Run:
    return Run(
        subject=f"sub{subject}",
        split="test" if segment.startswith("test") else "train",
        stimulus=movie,
        bold=bold,
        onset=0 if segment in FROM_THE_START else -2,
        tr=TR,
    )
