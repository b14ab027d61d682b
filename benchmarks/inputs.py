"""Made-up inputs with the formats and sizes of real ones."""

import shutil
from pathlib import Path

import av
import nibabel
import numpy as np
from nibabel.cifti2 import BrainModelAxis, SeriesAxis
from PIL import Image

from vcflow_core.datasets import cc2017
from vcflow_core.datasets.run import Run
from vcflow_core.datasets.samples import SELECTION, Samples, TrainingSet
from vcflow_core.datasets.simulation.movie import render
from vcflow_core.datasets.split import split_clips
from vcflow_core.datasets.table import write_runs
from vcflow_core.fmri.atlas import HEMISPHERE, data_folder
from vcflow_core.settings import Validation
from vcflow_core.support.files import write_json
from vcflow_core.support.store import writing

GRAYORDINATES = 91282
RANDOM = np.random.default_rng(0)


def write_91k(path: Path, data: np.ndarray, tr: float) -> None:
    index = np.load(data_folder() / "fMRI_vertex_info_32k.npz")
    axis = BrainModelAxis.from_surface(index["grayl"], HEMISPHERE, "CortexLeft")
    axis += BrainModelAxis.from_surface(index["grayr"], HEMISPHERE, "CortexRight")
    voxels = (np.arange(32**3) < GRAYORDINATES - len(axis)).reshape(32, 32, 32)
    axis += BrainModelAxis.from_mask(voxels, "BrainStem", np.eye(4))
    nibabel.Cifti2Image(data, (SeriesAxis(0, tr, len(data)), axis)).to_filename(path)


def write_movie(path: Path, seconds: int, side: int, seed: int = 0) -> None:
    """The demo's objects and scenes at 30 frames a second, in H.264 with its usual settings."""
    pictures = render(10 * seconds, False, np.random.default_rng(seed)).frames
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30)
        stream.width = stream.height = side
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(
                np.asarray(Image.fromarray(picture).resize((side, side))), "rgb24"
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_samples(
    path: Path,
    bold: np.ndarray,
    clips: list[list[tuple[str, int]]],
    window: np.ndarray | None = None,
) -> Path:
    """A store as `prepare` writes it. `clips` has each run's (file, number) pairs."""
    counts = {file: number + 1 for run in clips for file, number in sorted(run)}
    with writing(path) as store:
        store.append(bold=bold, window=np.arange(len(bold))[:, None] if window is None else window)
        store.attrs = {
            "subject": path.stem,
            "runs": [{"clips": run} for run in clips],
            "files": [{"name": f, "id": f, "size": 1, "clips": n} for f, n in counts.items()],
        }
    return path


def training_set(stores: list[Path], validation: Validation) -> TrainingSet:
    samples = Samples(stores)
    training, held_out = split_clips(samples.video, samples.seen, validation)
    chosen = {"dropped": [], "training": training.tolist(), "validation": held_out.tolist()}
    write_json(stores[0].parent / SELECTION, chosen)
    return TrainingSet(stores, stores[0].parent)


def write_narrow(path: Path, volumes: int, tr: float) -> None:
    """A scan of two vertices, which is enough for planning."""
    left, right = (
        BrainModelAxis.from_surface([0], HEMISPHERE, f"Cortex{s}") for s in ("Left", "Right")
    )
    data = np.ones((volumes, 2), np.float32)
    nibabel.Cifti2Image(data, (SeriesAxis(0, tr, volumes), left + right)).to_filename(path)


def write_grey(path: Path, seconds: int, fps: int) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast"})
        stream.width = stream.height = 16
        for _ in range(seconds * fps):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.ones((16, 16), "u1"), "gray"))
            )
        container.mux(stream.encode())


def distinct_copy(source: Path, path: Path) -> None:
    """With its name at its end, in an mp4 box that readers skip, so that it counts as another."""
    path.parent.mkdir(parents=True, exist_ok=True)
    name = str(path).encode()
    shutil.copy(source, path)
    with path.open("ab") as file:
        file.write((8 + len(name)).to_bytes(4) + b"free" + name)


def noise(volumes: int) -> np.ndarray:
    return 1000 + 10 * RANDOM.standard_normal((volumes, GRAYORDINATES), np.float32)


def cc2017_table(folder: Path, rows: slice = slice(0)) -> list[Run]:
    """Writes the published layout and its runs.tsv, with scans that are only fit for planning.

    Those of these `rows` have the real size instead.
    """
    root = folder / "video_fmri_dataset"
    write_grey(folder / "film.mp4", 480, 30)
    for volumes in (245, 246):
        write_narrow(folder / f"{volumes}.nii", volumes, 1)  # with a wrong TR
    for segment, repeats in cc2017.REPEATS.items():
        distinct_copy(folder / "film.mp4", root / f"stimuli/{segment}.mp4")
        volumes = 246 if segment in cc2017.FROM_THE_START else 245
        for subject, repeat in np.ndindex(3, repeats):
            name = f"subject{subject + 1}/fmri/{segment}/cifti/{segment}_{repeat + 1}_Atlas"
            distinct_copy(folder / f"{volumes}.nii", root / f"{name}.dtseries.nii")
    runs = sorted(cc2017.find_runs(folder)[0], key=lambda run: run.subject)
    for run in runs[rows]:
        write_91k(run.bold, noise(245 if run.onset else 246), 1)
    with (folder / "runs.tsv").open("w", encoding="utf-8") as table:
        write_runs(table, runs)
    return runs[rows]
