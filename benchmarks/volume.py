"""A 2 mm MNI series to the visual vertices, against projections of the whole cortex."""

import gzip
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np
from nilearn.surface import vol_to_surf
from scipy.ndimage import gaussian_filter

from benchmarks.measure import Bench, Row, check_alike, timed
from vcflow_core import api
from vcflow_core.fmri.atlas import data_folder, surface
from vcflow_core.fmri.formats.ribbon import ribbon_weights

GRID = (91, 109, 91)
AFFINE = np.array([[-2, 0, 0, 90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1.0]])


def write_series(path: Path, volumes: int) -> None:
    """Smooth noise in a brain-shaped ellipsoid, with zeros around it."""
    random = np.random.default_rng(0)
    fields = gaussian_filter(random.standard_normal((8, *GRID), np.float32), (0, 2, 2, 2))
    fields *= np.linalg.norm(2 * np.indices(GRID).T / GRID - 1, axis=-1).T < 0.98
    data = np.tensordot(
        random.standard_normal((volumes, 8), np.float32), fields.T.transpose(3, 0, 1, 2), 1
    )
    nibabel.Nifti1Image(data.T, AFFINE).to_filename(path)


def _surface(side: str, kind: str) -> str:
    return str(data_folder() / f"S1200.{side}.{kind}_MSMAll.32k_fs_LR.surf.gii")


def with_nilearn(path: Path) -> np.ndarray:
    image = nibabel.load(path)
    image = nibabel.Nifti1Image(np.asarray(image.dataobj), image.affine)
    sides = (vol_to_surf(image, _surface(s, "pial"), inner_mesh=_surface(s, "white")) for s in "LR")
    return np.concatenate(list(sides)).T


def with_workbench(path: Path) -> np.ndarray:
    sides, out = [], path.with_name("side.func.gii")
    for side in "LR":
        mapping = ["-volume-to-surface-mapping", path, _surface(side, "midthickness"), out]
        ribbon = ["-ribbon-constrained", _surface(side, "white"), _surface(side, "pial")]
        subprocess.run(["wb_command", *map(str, mapping), *ribbon], check=True, capture_output=True)
        sides.append([array.data for array in nibabel.load(out).darrays])
    return np.hstack(sides)


def ours(path: Path) -> np.ndarray:
    return api.read_bold(path, 2).data


def decompress(path: Path) -> None:
    with gzip.open(path) as file:
        while file.read(1 << 22):
            pass


def run(bench: Bench) -> Iterator[Row]:
    plain, packed = bench.folder / "mni.nii", bench.folder / "mni.nii.gz"
    write_series(plain, volumes := bench.count(245))
    nibabel.load(plain).to_filename(packed)
    surface.cache_clear()
    ribbon_weights.cache_clear()
    (first, found), (later, _) = timed(ours, plain), timed(ours, plain)

    peers = {"nilearn": with_nilearn}
    peers |= {"wb_command": with_workbench} if shutil.which("wb_command") else {}
    for name, peer in peers.items():
        seconds, theirs = timed(peer, plain)
        check_alike(found, theirs[:, api.visual_vertices()], 0.98)
        yield Row(f"{volumes} MNI volumes, first series of a grid", first, name, seconds)
        yield Row(f"{volumes} MNI volumes, each further series", later, name, seconds)
    seconds, unpacked = timed(ours, packed)
    check_alike(unpacked, found, 0.99999)
    yield Row("the same as .nii.gz", seconds, "gzip alone", timed(decompress, packed)[0])
