"""Made-up inputs with the formats and sizes of real ones."""

from collections.abc import Callable
from pathlib import Path

import av
import nibabel
import numpy as np
from nibabel.cifti2 import BrainModelAxis, SeriesAxis
from PIL import Image

from vcflow_core.datasets import cc2017
from vcflow_core.datasets.simulation.movie import render
from vcflow_core.datasets.table import write_runs
from vcflow_core.fmri.atlas import HEMISPHERE, data_folder

GRAYORDINATES = 91282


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


def cc2017_tree(folder: Path, series: Callable[[int], np.ndarray]) -> None:
    """The published layout, as links to one scan of each length and one video of each split."""
    for volumes in (245, 246):
        write_91k(folder / f"{volumes}.dtseries.nii", series(volumes), 1)  # with a wrong TR
    for kind, level in (("seg", 10), ("tes", 200)):
        with av.open(str(folder / f"{kind}.mp4"), "w") as container:
            stream = container.add_stream("libx264", 30, {"preset": "ultrafast"})
            stream.width = stream.height = 16
            for _ in range(480 * 30):
                grey = av.VideoFrame.from_ndarray(np.full((16, 16), level, np.uint8), "gray")
                container.mux(stream.encode(grey))
            container.mux(stream.encode())
    links = {}
    for segment, repeats in cc2017.REPEATS.items():
        links[f"stimuli/{segment}.mp4"] = f"{segment[:3]}.mp4"
        volumes = 245 if segment[:3] == "seg" or segment == "test1" else 246
        for subject, repeat in np.ndindex(3, repeats):
            name = f"{segment}_{repeat + 1}_Atlas.dtseries.nii"
            links[f"subject{subject + 1}/fmri/{segment}/cifti/{name}"] = f"{volumes}.dtseries.nii"
    for name, target in links.items():
        (link := folder / "video_fmri_dataset" / name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder.absolute() / target)


def cc2017_table(folder: Path, rows: slice = slice(None)) -> list[Path]:
    """Writes such a tree of noise and its runs.tsv, and gives the scans in that table."""
    random = np.random.default_rng(0)
    cc2017_tree(
        folder, lambda n: 1000 + 10 * random.standard_normal((n, GRAYORDINATES), np.float32)
    )
    runs = sorted(cc2017.find_runs(folder)[0], key=lambda run: run.subject)[rows]
    with (folder / "runs.tsv").open("w", encoding="utf-8") as table:
        write_runs(table, runs)
    return [run.bold for run in runs]
