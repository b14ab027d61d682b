"""Runs on fsaverage and in MNI152NLin2009cAsym to the visual vertices, against Workbench and ANTs.

It needs `wb_command`, TemplateFlow's spheres and `pip install antspyx`.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.ndimage import gaussian_filter

from benchmarks.measure import Bench, Row, check_alike, timed
from vcflow_core.fmri.atlas import read_mesh, surface_file, visual_vertices
from vcflow_core.fmri.formats.hemispheres import SIDES, right_of
from vcflow_core.fmri.formats.readers import read_bold
from vcflow_core.fmri.formats.templates import fetched, sphere_files

GRID_2009 = (97, 115, 97), from_matvec(2 * np.eye(3), (-96.5, -132.5, -78.5))
GRID_FSL = (91, 109, 91), from_matvec(2 * np.eye(3), (-90, -126, -72))


def ours(path: Path) -> np.ndarray:
    return read_bold(path, 2).data


def write_pair(left: Path, spheres: list[Path], volumes: int) -> None:
    """Waves of about 10 mm, compressed as fMRIPrep writes them."""
    random = np.random.default_rng(0)
    for path, sphere, side in zip((left, right_of(left)), spheres, SIDES, strict=False):
        waves = np.sin(random.normal(0, 0.3, (volumes, 3)) @ read_mesh(sphere, side)[0].T)
        arrays = [nibabel.gifti.GiftiDataArray(row.astype("f4")) for row in waves]
        nibabel.GiftiImage(darrays=arrays).to_filename(path)


def with_workbench(left: Path, spheres: list[Path]) -> np.ndarray:
    sides, out = [], left.with_name("side.func.gii")
    for index, path in enumerate((left, right_of(left))):
        pair = spheres[index::2]
        words = ["-metric-resample", path, *pair, "ADAP_BARY_AREA", out, "-area-surfs", *pair]
        subprocess.run(["wb_command", *map(str, words)], check=True, capture_output=True)
        sides.append([array.data for array in nibabel.load(out).darrays])
    return np.hstack(sides)[:, visual_vertices()]


def fsaverage(bench: Bench) -> Iterator[Row]:
    left = bench.folder / "run_hemi-L_space-fsaverage_bold.func.gii"
    spheres = [fetched(path, left, "skip this benchmark") for path in sphere_files(None)]
    write_pair(left, spheres, volumes := bench.count(245))
    (first, found), (later, _) = timed(ours, left), timed(ours, left)
    seconds, theirs = timed(with_workbench, left, spheres)
    check_alike(found, theirs, 0.99)
    yield Row(f"{volumes} fsaverage volumes, first run", first, "wb_command", seconds)
    yield Row(f"{volumes} fsaverage volumes, each further run", later, "wb_command", seconds)


def write_anatomy(anat: Path) -> Path:
    """The group surfaces as a person's, and a 1 mm warp of up to 4 mm after an affine."""
    import ants

    anat.mkdir(parents=True)
    kinds = {"white_MSMAll": "white", "pial_MSMAll": "pial", "sphere": "space-fsLR_desc-reg_sphere"}
    for side in "LR":
        for kind, name in kinds.items():
            (anat / f"sub-1_hemi-{side}_{name}.surf.gii").symlink_to(surface_file(side, kind))
    waves = 4 * np.sin(np.indices((193, 229, 193), np.float32)[[1, 2, 0]] / 15)
    field = ants.from_numpy(np.moveaxis(waves, 0, -1), (96, 132, -78), has_components=True)
    field.set_direction(np.diag([-1.0, -1, 1]))
    tilt = np.eye(3) + np.random.default_rng(0).normal(0, 0.02, (3, 3))
    affine = ants.create_ants_transform(matrix=tilt, translation=(2, -3, 1), center=(5, 20, 10))
    steps = [affine, ants.transform_from_displacement_field(field)]
    path = anat / "sub-1_from-MNI152NLin2009cAsym_to-T1w_mode-image_xfm.h5"
    ants.write_transform(ants.compose_ants_transforms(steps), str(path))
    return path


def write_series(path: Path, volumes: int) -> None:
    """Each voxel's x, y and z, and then smooth noise."""
    shape, affine = GRID_2009
    random = np.random.default_rng(0)
    fields = gaussian_filter(random.standard_normal((*shape, 8), np.float32), (3, 3, 3, 0))
    noise = fields @ random.standard_normal((8, volumes), np.float32)
    places = apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)).astype(np.float32)
    path.parent.mkdir()
    nibabel.Nifti1Image(np.concatenate([places, noise], axis=-1), affine).to_filename(path)


def with_ants(path: Path, transform: Path, out: Path) -> None:
    import ants

    nibabel.Nifti1Image(np.zeros(GRID_FSL[0], np.float32), GRID_FSL[1]).to_filename(out)
    fixed, moving = ants.image_read(str(out)), ants.image_read(str(path))
    ants.apply_transforms(fixed, moving, [str(transform)], imagetype=3).to_file(str(out))


def warped(bench: Bench) -> Iterator[Row]:
    transform = write_anatomy(bench.folder / "sub-1" / "anat")
    path = bench.folder / "sub-1" / "func" / "sub-1_space-MNI152NLin2009cAsym_bold.nii"
    write_series(path, volumes := bench.count(245))
    (first, found), (later, _) = timed(ours, path), timed(ours, path)
    seconds = timed(with_ants, path, transform, out := bench.folder / "undone.nii")[0]
    theirs = ours(out)
    check_alike(found[3:], theirs[3:], 0.99)
    if not (apart := np.linalg.norm(found[:3] - theirs[:3], axis=0).mean()) < 0.5:
        raise AssertionError(f"ours and ANTs put a vertex {apart:.2f} mm apart on average")
    work = f"{volumes} MNI152NLin2009cAsym volumes"
    yield Row(f"{work}, a person's first run ({apart:.2f} mm apart)", first, "ANTs", seconds)
    yield Row(f"{work}, each further run", later, "ANTs", seconds)
