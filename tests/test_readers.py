import gzip
import json

import files
import nibabel as nib
import numpy as np
import pytest
from files import N
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.cifti2 import BrainModelAxis, LabelAxis, ParcelsAxis, SeriesAxis

from vcflow_core.api import UserError, flat_map, read_bold, visual_vertices
from vcflow_core.fmri.atlas import data_folder, surface

VISUAL = visual_vertices()
MNI = np.array([[-3.0, 0, 0, 90], [0, 3, 0, -126], [0, 0, 3, -72], [0, 0, 0, 1]])


@settings(max_examples=8)
@given(
    st.integers(0, 2**16), st.booleans(), st.booleans(), st.sampled_from(["f4", "f8", "i2", ">f4"])
)
def test_cifti_columns_are_found_through_the_brain_model_axis(
    tmp_path_factory, seed, right_first, voxels, dtype
):
    present = np.flatnonzero(np.random.default_rng(seed).random(2 * N) < 0.3)
    axis = files.cortex_axis(present, ("CortexLeft", "CortexRight")[:: -1 if right_first else 1])
    if voxels:
        axis = BrainModelAxis.from_mask(np.ones((2, 2, 2)), "ThalamusLeft", np.eye(4)) + axis
    number = (axis.vertex + N * (axis.name == "CIFTI_STRUCTURE_CORTEX_RIGHT")) % 30000
    path = tmp_path_factory.mktemp("cifti") / "a.dtseries.nii"
    bold = read_bold(files.cifti(path, (number + np.arange(3)[:, None]).astype(dtype), 0.8, axis))
    expected = np.where(np.isin(VISUAL, present), VISUAL % 30000, np.nan) + np.arange(3)[:, None]
    np.testing.assert_array_equal(bold.data, expected)
    assert (bold.data.dtype, bold.tr) == (np.float32, 0.8)


def test_a_real_file_with_zero_pixdim_is_read():
    path = data_folder() / "S1200.sulc_MSMAll.32k_fs_LR.dscalar.nii"
    sulc = read_bold(path, tr=1).data
    assert sulc.shape == (1, 8921)
    assert 0.2 < sulc.std() < 1
    with pytest.raises(UserError, match="states no TR"):
        read_bold(path)


def test_scaled_integers_are_unscaled(tmp_path):
    image = nib.Cifti2Image(files.noise(3), (SeriesAxis(0, 2, 3), files.cortex_axis(VISUAL)))
    image.to_filename(tmp_path / "a.dtseries.nii", dtype="int16")
    np.testing.assert_allclose(
        read_bold(tmp_path / "a.dtseries.nii").data, files.noise(3), atol=1e-3
    )


@given(st.data())
def test_a_damaged_cifti_is_read_or_refused_but_never_crashes(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "whole.dtseries.nii"
    content = bytearray((path if path.exists() else files.cifti(path, files.noise(2))).read_bytes())
    place = data.draw(st.integers(0, 1200))
    content[place : place + 2] = data.draw(st.binary(min_size=2, max_size=2))
    damaged = path.with_name("damaged.dtseries.nii")
    damaged.write_bytes(content[: data.draw(st.sampled_from([None, place, 60000]))])
    try:
        assert read_bold(damaged).data.shape[1] == 8921
    except UserError as error:
        assert str(damaged) in str(error)  # noqa: PT017


def test_other_kinds_of_cifti_are_refused_by_cause(tmp_path):
    axis = files.cortex_axis(VISUAL)
    kinds = {
        "parcels": (SeriesAxis(0, 2, 2), ParcelsAxis.from_brain_models([("V1", axis[:5])])),
        "labels": (LabelAxis(["areas"], {0: ("none", (0, 0, 0, 0))}), axis),
        "5,762 vertices": (SeriesAxis(0, 2, 2), files.cortex_axis(np.array([0, N]), mesh=5762)),
    }
    for cause, axes in kinds.items():
        image = nib.Cifti2Image(np.zeros([len(each) for each in axes], "f4"), axes)
        image.to_filename(tmp_path / "a.nii")
        with pytest.raises(UserError, match=cause):
            read_bold(tmp_path / "a.nii", 2)
    path = files.cifti(tmp_path / "a.dtseries.nii", files.noise(2))
    path.write_bytes(path.read_bytes().replace(b'Version="2.0"', b'Version="1.0"'))
    with pytest.raises(UserError, match="CIFTI-1"):
        read_bold(path)


@pytest.mark.parametrize(
    ("header", "sidecar", "given_tr", "expected"),
    [
        (2, None, 1.5, 1.5),
        (0, 1.75, None, 1.75),
        (2000, 2, None, 2),
        (1, 2, 2, 2),
        (0, None, None, "states no TR"),
        (2000, None, None, "milliseconds"),
        (2, None, -1, "not plausible"),
        (1, 2, None, "header has a TR of 1 s, but a.json has 2 s"),
    ],
)
def test_the_tr_is_settled_or_refused(tmp_path, header, sidecar, given_tr, expected):
    path = files.cifti(tmp_path / "a.dtseries.nii", files.noise(2), header)
    if sidecar:
        (tmp_path / "a.json").write_text(json.dumps({"RepetitionTime": sidecar}))
    if isinstance(expected, str):
        with pytest.raises(UserError, match=expected):
            read_bold(path, given_tr)
    else:
        assert read_bold(path, given_tr).tr == expected


@pytest.mark.parametrize("layout", [list, lambda rows: [rows], lambda rows: [rows.T]])
def test_gifti_gives_the_same_flat_maps_as_cifti(tmp_path, layout):
    signal = np.random.default_rng(0).standard_normal((3, 2 * N), np.float32)
    for side, half in zip("LR", np.split(signal, 2, axis=1), strict=True):
        files.gifti(tmp_path / f"sub-L_hemi-{side}_bold.func.gii", layout(half), TimeStep="1500")
    pair = read_bold(tmp_path / "sub-L_hemi-L_bold.func.gii")
    dense = read_bold(files.cifti(tmp_path / "a.dtseries.nii", signal[:, VISUAL], 1.5))
    assert pair.tr == dense.tr
    np.testing.assert_array_equal(flat_map(pair.data), flat_map(dense.data))


@pytest.mark.parametrize(
    ("encoding", "order", "dtype"),
    [("B64GZ", "F", "f4"), ("B64GZ", "C", "i4"), ("B64BIN", "F", "f4")],
)
def test_gifti_is_read_however_it_is_stored(tmp_path, encoding, order, dtype):
    signal = np.arange(2 * 2 * N, dtype=dtype).reshape(2, -1)
    for side, half in zip("LR", np.split(signal, 2, axis=1), strict=True):
        array = nib.gifti.GiftiDataArray(half.T, encoding=encoding, ordering=order)
        nib.GiftiImage(darrays=[array]).to_filename(tmp_path / f"a.{side}.func.gii")
    np.testing.assert_array_equal(read_bold(tmp_path / "a.L.func.gii", 2).data, signal[:, VISUAL])


def test_bad_gifti_is_refused_by_cause(tmp_path):
    left = files.gifti(tmp_path / "a.L.func.gii", np.ones((2, N)))
    for cause, path in (
        (r"a\.R\.func\.gii: no such file", left),
        ("642 vertices", files.gifti(tmp_path / "b.func.gii", np.ones((2, 642)))),
        ("not named as a left", files.gifti(tmp_path / "c.R.func.gii", np.ones((2, N)))),
    ):
        with pytest.raises(UserError, match=cause):
            read_bold(path, 2)
    files.gifti(tmp_path / "a.R.func.gii", np.ones((3, N)))
    with pytest.raises(UserError, match="has 2 volumes, but"):
        read_bold(left, 2)
    left.write_bytes(left.read_bytes()[:-30])
    with pytest.raises(UserError, match="truncated"):
        read_bold(left, 2)


def coordinates(path, affine=MNI, shape=(61, 73, 61), code="mni"):
    """A series whose three volumes hold each voxel's x, y and z."""
    image = nib.Nifti1Image(
        nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)).astype("f4"), None
    )
    image.set_sform(affine, code)
    image.header.set_zooms((3, 3, 3, 1500))
    image.header.set_xyzt_units("mm", "msec")
    image.to_filename(path)
    return path


def middle_of_the_ribbon():
    return (surface("white_MSMAll")[0] + surface("pial_MSMAll")[0])[VISUAL] / 2


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_volume_is_sampled_between_white_and_pial(tmp_path, name):
    bold = read_bold(coordinates(tmp_path / name))
    assert bold.tr == 1.5
    assert np.linalg.norm(bold.data.T - middle_of_the_ribbon(), axis=1).mean() < 0.8


def test_a_persons_own_surfaces_place_a_volume_in_any_space(tmp_path):
    shift, moved = np.array([40, -25, 10]), MNI.copy()
    moved[:3, 3] += shift
    for side in "LR":
        for kind in ("white", "pial"):
            mesh = nib.load(data_folder() / f"S1200.{side}.{kind}_MSMAll.32k_fs_LR.surf.gii")
            mesh.darrays[0].data = (mesh.darrays[0].data + shift).astype("f4")
            mesh.to_filename(tmp_path / f"sub-1_hemi-{side}_{kind}.surf.gii")
    path = coordinates(tmp_path / "space-T1w_bold.nii", moved, code="scanner")
    for surfaces in (tmp_path, tmp_path / "sub-1_hemi-L_white.surf.gii"):
        found = read_bold(path, surfaces=surfaces).data.T
        assert np.linalg.norm(found - shift - middle_of_the_ribbon(), axis=1).mean() < 0.8


def test_bad_volumes_are_refused_by_cause(tmp_path):
    grid_2009 = np.array([[3.0, 0, 0, -96.5], [0, 3, 0, -132.5], [0, 0, 3, -78.5], [0, 0, 0, 1]])
    whole = coordinates(tmp_path / "whole.nii").read_bytes()
    (tmp_path / "cut.nii").write_bytes(whole[:-9])
    (tmp_path / "cut.nii.gz").write_bytes(gzip.compress(whole)[:-900])
    for cause, path in (
        ("MNI152NLin2009cAsym space", coordinates(tmp_path / "a.nii", grid_2009, (65, 77, 65))),
        ("T1w space", coordinates(tmp_path / "a_space-T1w_bold.nii")),
        ("misses visual cortex", coordinates(tmp_path / "c.nii", shape=(61, 73, 3))),
        ("truncated", tmp_path / "cut.nii"),
        ("truncated", tmp_path / "cut.nii.gz"),
    ):
        with pytest.raises(UserError, match=cause):
            read_bold(path)


def grid(path, shape, step, origin, code="aligned", tilt=0):
    """One volume. The first axis runs from right to left if the origin is on the right."""
    matrix = np.diag([-np.sign(origin[0]) * step, step, step])
    affine = nib.affines.from_matvec(nib.eulerangles.euler2mat(x=tilt) @ matrix, origin)
    image = nib.Nifti1Image(np.ones(shape, "u1"), None)
    image.set_sform(affine, code)
    image.to_filename(path)
    return path


FSL = (91, 109, 91), 2, (90, -126, -72)
NATIVE = (76, 96, 78), 2, (-74, -95, -55)
GRID_2009 = (97, 115, 97), 2, (-96.5, -132.5, -78.5)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a_space-MNI_bold.nii", FSL),
        ("seg1_1_mni.nii.gz", (*FSL, "scanner")),
        ("a.nii", ((182, 218, 182), 1, (-91, -126, -72))),
        ("a.nii", ((45, 54, 45), 4, (90, -126, -72))),
        ("wra.nii", ((53, 63, 46), 3, (78, -112, -50))),
        ("a_space-MNI152NLin6Asym_bold.nii", NATIVE),
    ],
)
def test_a_volume_is_in_fsls_template_by_its_name_or_its_grid(tmp_path, name, layout):
    assert np.nanmean(read_bold(grid(tmp_path / name, *layout), 2).data) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "layout", "cause"),
    [
        ("a_desc-preproc_bold.nii", NATIVE, "unknown space"),
        ("a_space-MNI_bold.nii", (*NATIVE, "mni"), "unknown space"),
        ("a.nii", (*FSL, "aligned", 0.005), "unknown space"),
        ("a_mni.nii", ((99, 117, 95), 2, (-98, -134, -72)), "unknown space"),
        ("a_mni.nii", GRID_2009, "does not say which"),
        ("a_space-MNI152NLin6Asym_bold.nii", GRID_2009, "lies on the grid of"),
        ("a_MNI152NLin2009cAsym.nii", FSL, "lies on the grid of"),
        ("a_space-MNI152NLin6Sym_bold.nii", FSL, "MNI152NLin6Sym space"),
        ("a_space-MNI152NLin2009cSym_bold.nii", GRID_2009, "MNI152NLin2009cSym space"),
    ],
)
def test_a_volumes_space_is_never_guessed(tmp_path, name, layout, cause):
    with pytest.raises(UserError, match=cause):
        read_bold(grid(tmp_path / name, *layout), 2)


@pytest.mark.parametrize(
    ("tags", "wrong"),
    [
        (("CortexLeft", "CortexRight"), None),
        (("Invalid", "Invalid"), None),
        (("CortexRight", "CortexLeft"), "L"),
        (("CortexLeft", "CortexLeft"), "R"),
    ],
)
def test_a_hemispheres_tag_must_agree_with_its_name(tmp_path, tags, wrong):
    for side, tag in zip("LR", tags, strict=True):
        path = tmp_path / f"a.{side}.func.gii"
        files.gifti(path, np.ones((1, N)), AnatomicalStructurePrimary=tag)
    if wrong:
        with pytest.raises(UserError, match=rf"a\.{wrong}\.func\.gii: is named as"):
            read_bold(tmp_path / "a.L.func.gii", 2)
    else:
        assert read_bold(tmp_path / "a.L.func.gii", 2).data.shape == (1, 8921)


@pytest.mark.parametrize("width", [8920, 8922])
def test_a_cifti_must_be_as_wide_as_its_brain_models(tmp_path, width):
    path = files.cifti(tmp_path / "a.dtseries.nii", files.noise(2))
    content = path.read_bytes().replace((8921).to_bytes(8, "little"), width.to_bytes(8, "little"))
    path.write_bytes(content + bytes(8))
    with pytest.raises(UserError, match=f"has {width:,} columns, but its header describes 8,921"):
        read_bold(path)
