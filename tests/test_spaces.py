import subprocess
import sys
from types import SimpleNamespace

import files
import h5py
import nibabel as nib
import numpy as np
import pytest
from files import N
from nibabel.affines import apply_affine, from_matvec
from nibabel.eulerangles import euler2mat

from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import read_mesh, surface, surface_file, visual_vertices
from vcflow_core.fmri.formats.names import companions
from vcflow_core.fmri.formats.readers import open_scan, read_bold
from vcflow_core.fmri.formats.warp import warp

VISUAL = visual_vertices()
TURN = euler2mat(0.7, 0.2, -0.4)  # stands for a registration between spheres
LPS = np.array([-1, -1, 1])
SCAN = "sub-1/ses-2/func/sub-1_ses-2_task-a_space-{}_desc-preproc_bold.nii"
TEMPLATE = "tpl-MNI152NLin6Asym/tpl-MNI152NLin6Asym_from-MNI152NLin2009cAsym_mode-image_xfm.h5"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty TemplateFlow folder, and no client."""
    monkeypatch.setenv("TEMPLATEFLOW_HOME", str(tmp_path / "templateflow"))
    monkeypatch.setitem(sys.modules, "templateflow", None)
    return tmp_path / "templateflow"


def mesh(path, points, triangles):
    arrays = (points.astype("f4"), "pointset"), (triangles.astype("i4"), "triangle")
    darrays = [nib.gifti.GiftiDataArray(*array, encoding="B64BIN") for array in arrays]
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.GiftiImage(darrays=darrays).to_filename(path)


def lattice(count):
    """Evenly spread points on a sphere of radius 100."""
    height, angle = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    radius = np.sqrt(1 - height**2)
    return 100 * np.c_[radius * np.cos(angle), radius * np.sin(angle), height]


# Like fsaverage, its first 10,242 and 40,962 vertices each cover the sphere.
LEFT = np.concatenate([lattice(count) for count in (10242, 30720, 122880)])
FSAVERAGE = {"L": LEFT, "R": -LEFT}


@pytest.fixture(scope="module")
def spheres(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spheres")
    for side, name in zip("LR", ("Left", "Right"), strict=True):
        points, triangles = read_mesh(surface_file(side, "sphere"), name)
        source = f"tpl-fsaverage/tpl-fsaverage_hemi-{side}_den-164k_desc-std_sphere.surf.gii"
        target = f"tpl-fsLR/tpl-fsLR_space-fsaverage_hemi-{side}_den-32k_sphere.surf.gii"
        mesh(folder / source, FSAVERAGE[side], triangles[:1])
        mesh(folder / target, points @ TURN, triangles)
    return folder


def pair(folder, name, vertices, values=lambda points: points.T):
    """By default, its three volumes hold each vertex's place on the sphere."""
    paths = [folder / name.format(side, f"{side.lower()}h") for side in "LR"]
    for side, path in zip("LR", paths, strict=True):
        data = values(FSAVERAGE[side][:vertices]).astype("f4")
        if path.suffix == ".gii":
            files.gifti(path, data, TimeStep="1500")
        else:
            folded = data.T.reshape(vertices // 6, 1, 6, -1, order="F")
            image = nib.MGHImage(folded, np.eye(4))
            image.header["tr"] = 1500
            image.to_filename(path)
    return paths[0]


@pytest.mark.parametrize(
    ("name", "vertices"),
    [("a_hemi-{0}_space-fsaverage5.func.gii", 10242), ("{1}.a.mgz", 40962), ("{1}.a.mgh", 163842)],
)
def test_fsaverage_is_resampled_through_the_spheres(tmp_path, spheres, name, vertices):
    bold = read_bold(pair(tmp_path, name, vertices), surfaces=spheres)
    errors = np.linalg.norm(bold.data.T - surface("sphere")[0][VISUAL] @ TURN, axis=1)
    assert (bold.tr, bold.data.dtype) == (1.5, np.float32)
    assert errors.mean() < 0.4  # fs_LR's vertices are 2 apart
    assert errors.max() < 1


def test_a_finer_mesh_is_averaged_and_its_nans_left_out(tmp_path, spheres):
    def values(points):
        noise = np.random.default_rng(0).standard_normal((2, len(points)))
        noise[:, ::500] = np.nan
        return noise

    data = read_bold(pair(tmp_path, "{1}.a.mgh", 163842, values), surfaces=spheres).data
    assert data.std() < 0.45  # interpolation alone would leave 0.7


def test_spheres_come_from_templateflow_or_a_folder(tmp_path, spheres, home, monkeypatch):
    path = pair(tmp_path, "{1}.a.func.gii", 10242)
    with pytest.raises(UserError, match=r"tpl-fsaverage_hemi-L.*vcflow\[spaces\]"):
        open_scan(path, None, None)
    with pytest.raises(UserError, match="holds neither"):
        open_scan(path, None, tmp_path)
    expected = read_bold(path, surfaces=spheres).data

    def get(template, hemi, density, suffix, extension, **_):
        (found,) = spheres.glob(f"tpl-{template}/*hemi-{hemi}_den-{density}*{suffix}{extension}")
        return found

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "templateflow", SimpleNamespace(api=SimpleNamespace(get=get)))
        np.testing.assert_array_equal(read_bold(path).data, expected)

    home.symlink_to(spheres)
    assert set(home.glob("*/*.gii")) < set(companions(path, None))
    hcp = {
        "fsaverage": "fsaverage_std_sphere.{0}.164k_fsavg_{0}.surf.gii",
        "fsLR": "fs_LR-deformed_to-fsaverage.{0}.sphere.32k_fs_LR.surf.gii",
    }
    for template, name in hcp.items():
        for side, file in zip("LR", sorted(spheres.glob(f"tpl-{template}/*")), strict=True):
            (tmp_path / name.format(side)).symlink_to(file)
    for folder in (None, tmp_path):
        np.testing.assert_array_equal(read_bold(path, surfaces=folder).data, expected)


@pytest.mark.parametrize(
    ("name", "vertices", "cause"),
    [
        ("a_hemi-{0}_space-onavg.func.gii", 10242, "is not fs_LR 32k or fsaverage"),
        ("a.{0}.164k_fs_LR.func.gii", 163842, "is not fs_LR 32k or fsaverage"),
        ("a.{0}.func.gii", 163842, "both fsaverage and fs_LR 164k"),
        ("{1}.native.mgh", 120000, "120,000 vertices"),
    ],
)
def test_a_mesh_in_doubt_is_refused(tmp_path, spheres, name, vertices, cause):
    with pytest.raises(UserError, match=cause):
        open_scan(pair(tmp_path, name, vertices, lambda points: 0 * points.T[:2]), 2, spheres)


@pytest.mark.parametrize("name", ["{1}.a.mgh", "{1}.a.mgz"])
@pytest.mark.parametrize("kept", [0, 50, 50000])
def test_a_truncated_mgh_is_refused(tmp_path, spheres, name, kept):
    path = pair(tmp_path, name, 10242)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(UserError, match=r"lh\.a\.mg.*(truncated|complete)"):
        open_scan(path, 2, spheres)


def displacement(points):
    return 4 * np.sin(points[..., [1, 2, 0]] / 25)


def moved(points, shift):
    """What `transform` does, in RAS: the field, and then an affine about a centre."""
    points = points * LPS
    points = (points + displacement(points) - 10) @ euler2mat(0.05).T + 10 + shift
    return points * LPS


def transform(path, shift):
    """A composite transform as ITK writes it."""
    shape, origin, step = (41, 47, 41), np.array([100, 135, -80]), 5
    places = origin + step * LPS * np.moveaxis(np.indices(shape), 0, -1)
    field = displacement(places).transpose(2, 1, 0, 3).ravel()
    steps = {
        "Composite": {},
        "Affine": {"": [*euler2mat(0.05).ravel(), *shift], "Fixed": [10, 10, 10]},
        "DisplacementField": {"": field, "Fixed": [*shape, *origin, 5, 5, 5, *np.diag(LPS).flat]},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for number, (kind, parameters) in enumerate(steps.items()):
            group = file.create_group(f"TransformGroup/{number}")
            group["TransformType"] = [f"{kind}Transform_double_3_3".encode()]
            for name, values in parameters.items():
                group[f"Transform{name}Parameters"] = np.array(values, float)
    return path


def coordinates(path):
    """On the 2009 template's 3 mm grid. Its three volumes hold each voxel's x, y and z."""
    affine = from_matvec(3 * np.eye(3), (-97, -133, -79))
    places = apply_affine(affine, np.moveaxis(np.indices((65, 77, 65)), 0, -1))
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.Nifti1Image(places.astype("f4"), affine).to_filename(path)
    return path


def middle():
    return (surface("white_MSMAll")[0] + surface("pial_MSMAll")[0])[VISUAL] / 2


def error(path, expected, surfaces=None):
    return np.linalg.norm(read_bold(path, 2, surfaces).data.T - expected, axis=1).mean()


@pytest.fixture(scope="module")
def anat(tmp_path_factory):
    """A person whose brain is a tenth smaller than the group's, and numbered in another order."""
    folder = tmp_path_factory.mktemp("fmriprep") / "sub-1/ses-1/anat"
    order = np.random.default_rng(0).permutation(N)
    kinds = {"white_MSMAll": "white", "pial_MSMAll": "pial", "sphere": "space-fsLR_desc-reg_sphere"}
    for index, side in enumerate("LR"):
        triangles = np.argsort(order)[np.split(surface("sphere")[1], 2)[index] % N]
        for kind, name in kinds.items():
            points = 0.9 * np.split(surface(kind)[0], 2)[index][order]
            mesh(folder / f"sub-1_ses-1_hemi-{side}_{name}.surf.gii", points, triangles)
    transform(folder / "sub-1_ses-1_from-MNI152NLin2009cAsym_to-T1w_mode-image_xfm.h5", (3, -5, 2))
    return folder


def test_points_follow_an_itk_transform(tmp_path):
    found = warp(transform(tmp_path / "a.h5", (1, 2, 3)), middle())
    np.testing.assert_allclose(found, moved(middle(), (1, 2, 3)), atol=0.05)


def test_fmripreps_volumes_are_read_through_the_persons_anatomy(tmp_path, anat):
    path = coordinates(anat.parents[2] / SCAN.format("MNI152NLin2009cAsym"))
    expected = moved(0.9 * middle(), (3, -5, 2))
    assert error(path, expected) < 0.8
    assert set(companions(path, None)) > set(anat.iterdir())
    assert error(coordinates(tmp_path / path.name), expected, anat) < 0.8
    assert error(coordinates(anat.parents[2] / SCAN.format("T1w")), 0.9 * middle()) < 0.8
    with pytest.raises(UserError, match="no transform from that to T1w"):
        read_bold(coordinates(tmp_path / "a_space-MNI152Lin.nii"), 2, anat)


def test_fmripreps_32k_surfaces_are_moved_too(tmp_path):
    transform(tmp_path / "sub-1_from-MNI152NLin2009cAsym_to-T1w_mode-image_xfm.h5", (3, -5, 2))
    for side in "LR":
        for kind in ("white", "pial"):
            link = tmp_path / f"sub-1_hemi-{side}_space-fsLR_den-32k_{kind}.surf.gii"
            link.symlink_to(surface_file(side, f"{kind}_MSMAll"))
    path = coordinates(tmp_path / SCAN.format("MNI152NLin2009cAsym"))
    assert error(path, moved(middle(), (3, -5, 2)), tmp_path) < 0.8


def test_without_it_the_templates_transform_is_needed(tmp_path, home, monkeypatch):
    path = coordinates(tmp_path / SCAN.format("MNI152NLin2009cAsym"))
    (home / TEMPLATE).parent.mkdir(parents=True)
    (home / TEMPLATE).touch()
    with pytest.raises(UserError, match=r"xfm\.h5, which is absent"):
        open_scan(path, 2, None)
    (home / TEMPLATE).write_text("Access denied")
    with pytest.raises(UserError, match="not readable as an ITK transform"):
        open_scan(path, 2, None)
    assert transform(home / TEMPLATE, (-2, 1, 4)) in companions(path, None)
    assert error(path, moved(middle(), (-2, 1, 4))) < 0.8
    monkeypatch.setitem(sys.modules, "nitransforms", None)
    with pytest.raises(UserError, match=r"needs nitransforms.*vcflow\[spaces\]"):
        open_scan(path, 2, None)


def test_anatomy_that_was_not_fetched_is_asked_for(tmp_path, anat, home):
    transform(home / TEMPLATE, (0, 0, 0))
    (folder := tmp_path / "sub-1/anat").mkdir(parents=True)
    for file in anat.iterdir():
        (folder / file.name).symlink_to(tmp_path / "absent" if "white" in file.name else file)
    with pytest.raises(UserError, match="datalad get"):
        open_scan(coordinates(tmp_path / SCAN.format("MNI152NLin2009cAsym")), 2, None)


def test_companions_are_listed_without_the_heavy_libraries(tmp_path):
    left = files.gifti(tmp_path / "a.L.func.gii", np.ones((1, N)))
    assert [file.name for file in companions(left, None)] == ["a.L.json", "a.R.func.gii"]
    code = (
        "import sys, pathlib; from vcflow_core.fmri.formats.names import companions\n"
        "for scan in sys.argv[1:]: companions(pathlib.Path(scan), None)\n"
        "assert not {'scipy', 'h5py', 'nibabel', 'nitransforms', 'templateflow'} & set(sys.modules)"
    )
    scans = left, SCAN.format("MNI152NLin2009cAsym")
    subprocess.run([sys.executable, "-c", code, *scans], check=True)
