import sys

import files
import h5py
import nibabel as nib
import numpy as np
import pytest
from files import N

from vcflow_core.datasets.mosaic import find_runs
from vcflow_core.errors import UserError
from vcflow_core.fmri.atlas import data_folder, visual_vertices
from vcflow_core.fmri.formats.readers import count_maps, read_betas, read_bold
from vcflow_core.support.tables import read_table

VISUAL = visual_vertices()
MAPS = np.arange(3 * 2 * N, dtype="f4").reshape(3, -1)
TRIALS = [("test", "zebra.jpg"), ("train", "-cat.mp4"), ("train", "ant.jpg")]


def mosaic(path, trials=TRIALS, width=91282):
    index = np.load(data_folder() / "fMRI_vertex_info_32k.npz")
    cortex = MAPS[:, np.r_[index["grayl"], index["grayr"] + N]]
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        betas = file.create_group("betas", track_order=True)
        for values, (phase, name) in zip(cortex, trials, strict=False):
            trial = betas.create_dataset(name, data=np.resize(values, width).astype(float))
            trial.attrs.update(phase=phase, presented_stimulus_filename=np.bytes_(name))
    return path


def dscalar(folder):
    axes = nib.cifti2.ScalarAxis(list("abc")), files.cortex_axis(VISUAL)
    nib.Cifti2Image(MAPS[:, VISUAL], axes).to_filename(folder / "a.dscalar.nii")
    return folder / "a.dscalar.nii"


def dtseries(folder):
    return files.cifti(folder / "a.dtseries.nii", MAPS[:, VISUAL], tr=0)


def gifti(folder):
    files.gifti(folder / "a.R.func.gii", MAPS[:, N:])
    return files.gifti(folder / "a.L.func.gii", MAPS[:, :N])


def mgh(folder):
    for side, half in zip(("lh", "rh"), np.split(MAPS, 2, axis=1), strict=True):
        nib.MGHImage(half.T[:, None, None], np.eye(4)).to_filename(folder / f"{side}.left.mgh")
    return folder / "lh.left.mgh"


def hdf5(folder):
    return mosaic(folder / "sub-01_GOD.hdf5")


@pytest.mark.parametrize("write", [dscalar, dtseries, gifti, mgh, hdf5])
def test_betas_need_no_tr_and_keep_their_order(tmp_path, write):
    path = write(tmp_path)
    assert count_maps(path, None) == 3
    np.testing.assert_array_equal(read_betas(path, None).data, MAPS[:, VISUAL], strict=True)


def test_one_lost_map_of_a_volume_spoils_no_other(tmp_path):
    affine = nib.affines.from_matvec(4 * np.eye(3), (-90, -126, -72))
    maps = np.ones((46, 55, 46, 1), "f4") * np.float32([1, np.nan, 3])
    nib.Nifti1Image(maps, affine).to_filename(tmp_path / "a.nii")
    expected = np.tile([[1], [np.nan], [3]], len(VISUAL))
    np.testing.assert_allclose(read_betas(tmp_path / "a.nii", None).data, expected, rtol=1e-5)


def test_a_file_that_another_loader_holds_open_is_read(tmp_path):
    with h5py.File(path := hdf5(tmp_path)):
        assert count_maps(path, None) == 3


def test_bad_hdf5_is_refused_by_cause(tmp_path, monkeypatch):
    whole = hdf5(tmp_path)
    (tmp_path / "cut.hdf5").write_bytes(whole.read_bytes()[:-99])
    for cause, path in (
        ("no trials", mosaic(tmp_path / "empty.hdf5", [])),
        ("91,282 grayordinates", mosaic(tmp_path / "cortex.hdf5", width=59412)),
        ("truncated", tmp_path / "cut.hdf5"),
    ):
        with pytest.raises(UserError, match=cause):
            count_maps(path, None)
    with pytest.raises(UserError, match="not a time series"):
        read_bold(whole, 2)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(UserError, match=r"vcflow\[mosaic\]"):
        count_maps(whole, None)


def shown(run):
    return [row.get("stim_file") for row in read_table(run.events, ["stim_file"]).values()]


def test_mosaic_gives_a_run_for_each_file_and_phase(tmp_path):
    hdf5(tmp_path)
    mosaic(tmp_path / "more/sub-01_deeprecon.hdf5", [("train", "a.jpg"), ("imagery", "b.jpg")])
    (tmp_path / "sub-02_GOD.hdf5").write_text("cut short")
    runs, absent = find_runs(tmp_path, tmp_path, tmp_path / "events")
    assert [(run.subject, run.split, run.betas, shown(run)) for run in runs] == [
        ("deeprecon-sub-01", "train", True, ["a.jpg", None]),
        ("god-sub-01", "train", True, [None, "-cat.mp4", "ant.jpg"]),
        ("god-sub-01", "test", True, ["zebra.jpg", None, None]),
    ]
    assert len(absent) == 2
    assert "imagery" in absent[0]
    assert "sub-02_GOD" in absent[1]

    written = runs[0].events.stat().st_mtime_ns
    for split, count in (("pretrain", 3), ("test", 1)):
        again = find_runs(tmp_path, tmp_path, tmp_path / "events", split)[0]
        assert [run.split for run in again] == [split] * count
    assert runs[0].events.stat().st_mtime_ns == written


def test_a_folder_without_mosaics_files_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no file named like"):
        find_runs(tmp_path, tmp_path, tmp_path)
