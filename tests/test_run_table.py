"""Reading the run table, and the checks that come before any long job."""

import csv
import io
import json
import shutil
from pathlib import Path

import files
import pytest
import study
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vcflow_core.api import UserError
from vcflow_core.config import load_variants
from vcflow_core.datasets.catalogue import catalogue
from vcflow_core.datasets.table import read_runs
from vcflow_core.stimuli.video import extent
from vcflow_core.wiring.safekeeping import check_origin
from vcflow_core.wiring.study import Study

ROWS = [
    ["subject", "split", "stimulus", "bold", "onset", "tr", "events", "confounds"],
    ["01", "train", 'a film, é\'s "cut".mp4', "1.dtseries.nii", "-0.5", "", "", ""],
    ["02", "test", "test.mp4", "2.dtseries.nii", "", "2", "", ""],
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, level in ((ROWS[1][2], 50), ("test.mp4", 90)):
        files.video(folder / name, files.greys([level] * 20), fps=1)
    for name in ("other", "again"):
        (folder / name).mkdir()
    shutil.copy(folder / ROWS[1][2], folder / "again")
    files.video(folder / "other/unshown.mp4", files.greys([9]))
    files.video(folder / "other/test.mp4", files.greys([70] * 20), fps=1)
    files.video(folder / "brief.mp4", files.greys([9] * 19))
    shutil.copy(folder / ROWS[1][2], folder / "copy.mp4")
    whole = files.video(folder / "cut.mkv", files.greys(range(200)), codec="ffv1").read_bytes()
    (folder / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    scans = ("1", 13, 2), ("2", 13, 2), ("3", 13, 2), ("short", 11, 2), ("no_tr", 13, 0)
    for seed, (name, volumes, tr) in enumerate(scans):
        files.cifti(folder / f"{name}.dtseries.nii", files.noise(volumes, seed), tr)
    shutil.copy(folder / "1.dtseries.nii", folder / "copied.dtseries.nii")
    (folder / "linked.dtseries.nii").symlink_to("1.dtseries.nii")
    (folder / "cut.dtseries.nii").write_bytes((folder / "1.dtseries.nii").read_bytes()[:-4])
    (folder / "annexed.dtseries.nii").symlink_to(".git/annex/absent")
    (folder / "events.tsv").write_text("onset\tduration\tstim_file\n0\t4\tabsent.mp4\n")
    (folder / "confounds.tsv").write_text(
        "trans_x,trans_y,trans_z,rot_x,rot_y,rot_z\n0,0,0,0,0,0\n"
    )
    return folder


@pytest.fixture(autouse=True)
def here(inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    catalogue.cache_clear()
    extent.cache_clear()


def write(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def parsed(text):
    Path("runs.tsv").write_bytes(text.encode())
    runs, problems = read_runs([Path("runs.tsv")])
    assert not problems
    return [run.model_dump(exclude={"origin"}) for run in runs]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_table_as_a_spreadsheet_saves_it_reads_like_a_clean_one(data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    case, order = choose(str.upper, str.title, " {} ".format), data.draw(st.permutations(range(8)))
    header, *body = [
        [row[column] for column in order] + [extra]
        for row, extra in zip(ROWS, ["notes", "x", ""], strict=True)
    ]
    body = [
        [
            choose(cell, cell.replace("-0.5", "-0,5").replace("train", "Train"))
            or choose("", "" if name.strip().lower() == "onset" else "n/a")
            for name, cell in zip(header, row, strict=True)
        ]
        for row in body
    ]
    body = data.draw(st.permutations([*body, [], [""] * 9]))
    text = write(
        [*choose([], [["Runs of 2026"], []]), list(map(case, header)), *body],
        delimiter=choose("\t", ",", ";"),
        lineterminator=choose("\n", "\r\n", "\r"),
        quoting=choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    )
    clean = parsed(write(ROWS, delimiter="\t"))
    assert (clean[0]["subject"], clean[0]["onset"]) == ("01", -0.5)
    assert parsed(choose("", "\ufeff") + text) == clean


def third_row(**cells):
    usual = {"subject": "02", "split": "train", "stimulus": ROWS[1][2], "bold": "3.dtseries.nii"}
    return [(usual | cells).get(name, "") for name in ROWS[0]]


def study_of(rows, **settings):
    Path("runs.tsv").write_text(write(rows, delimiter="\t"))
    return Study(load_variants({"runs": "runs.tsv", **settings}))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"bold": "absent.nii"}, "absent.nii: no such file"),
        ({"bold": "annexed.dtseries.nii"}, "annexed.dtseries.nii: a link .*datalad get"),
        ({"bold": "cut.dtseries.nii"}, "cut.dtseries.nii: truncated"),
        ({"bold": "test.mp4"}, "test.mp4: not a scan"),
        ({"bold": "no_tr.dtseries.nii"}, "no_tr.dtseries.nii: states no TR"),
        ({"tr": "2000"}, "3.dtseries.nii: a TR of 2000 s .*milliseconds"),
        ({"tr": "2,000"}, "'2,000' is not a plain number"),
        ({"onset": "nan"}, "`onset` is 'nan'"),
        ({"stimulus": "brief.mp4"}, ".*brief.mp4: lasts 1.90 s"),
        ({"stimulus": "cut.mkv"}, "cut.mkv: truncated"),
        ({"stimulus": "events.tsv"}, "events.tsv: not readable as a video"),
        ({"stimulus": "other"}, "other is a folder, so `events`"),
        (
            {"stimulus": "other", "events": "events.tsv"},
            "events.tsv, line 2: other has no file named 'absent.mp4'",
        ),
        (
            {"stimulus": "other/test.mp4", "split": "test"},
            "the test stimuli .* would share the results folder",
        ),
        ({"confounds": "confounds.tsv"}, "confounds.tsv: has 1 rows for a scan of 13"),
        ({"split": "validation"}, "`split` is 'validation'"),
        ({"subject": ""}, "`subject` is empty"),
        ({"subject": "../up"}, "subject '../up' cannot name a results folder"),
        ({"bold": "copied.dtseries.nii"}, "copied.dtseries.nii is the same scan as 1.dtseries.nii"),
        ({"bold": "linked.dtseries.nii"}, "linked.dtseries.nii is the same scan as 1.dtseries.nii"),
        (
            {"bold": "2.dtseries.nii", "tr": "2", "stimulus": "test.mp4", "onset": "1"},
            "takes the same volumes of 2.dtseries.nii",
        ),
        ({"bold": "1.dtseries.nii"}, "1.dtseries.nii has another `subject`"),
        ({"subject": "01", "bold": "1.dtseries.nii", "onset": "-0.5"}, "repeats an earlier row"),
    ],
)
def test_a_bad_row_is_named_with_its_file_and_cause(cells, message):
    with pytest.raises(UserError, match=rf"runs\.tsv, line 4: {message}"):
        study_of([*ROWS, third_row(**cells)])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"onset": "-10"}, "line 4: 3.dtseries.nii: .* 4 s before the scan starts"),
        ({"bold": "short.dtseries.nii"}, "line 4: short.dtseries.nii: too short.* until 26 s"),
        ({"stimulus": "copy.mp4", "split": "test"}, "line 4: the test stimulus copy.mp4 is also"),
        ({"split": "test"}, "line 4: the test stimulus a film.* is also trained on"),
    ],
)
def test_losing_over_a_tenth_of_a_persons_clips_is_refused_with_the_cause(cells, message):
    with pytest.raises(UserError, match=rf"(?s)of 10 clips would be left out.*{message}"):
        study_of([*ROWS, third_row(**cells)])


def test_renamed_copies_of_a_film_are_one_stimulus():
    found = study_of([*ROWS, third_row(stimulus="copy.mp4")])
    assert len(found.stimuli_of(["01", "02"], "train")) == 1


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("subject split stimulus scan", "no column named bold"),
        ("subject split stimulus bold onsets", "Did you mean onset"),
    ],
)
def test_a_bad_header_is_explained(header, message):
    with pytest.raises(UserError, match=message):
        study_of([header.split(), ROWS[1][: len(header.split())]])


def test_snakemake_reports_all_problems_at_once_without_a_traceback(inputs):
    rows = [
        *ROWS,
        third_row(bold="absent.nii"),
        third_row(bold="cut.dtseries.nii"),
        third_row(stimulus="brief.mp4"),
    ]
    Path("runs.tsv").write_text(write(rows))
    output = study.snakemake(inputs, settings={"runs": "runs.tsv"}, fails=True)
    assert "error: 3 problems:" in output
    assert all(f"runs.tsv, line {line}: " in output for line in (4, 5, 6))
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("results/sub9/metrics.json", "no subject 'sub9' in the runs. Choose from 01, 02."),
        ("results/01/model", "too few subjects: nobody but 01 has `train` runs"),
        ("results/variants/typo/02/metrics.json", "no variant 'typo'"),
    ],
)
def test_an_impossible_target_is_explained(inputs, target, message):
    Path("runs.tsv").write_text(write(ROWS))
    output = study.snakemake(inputs, target, settings={"runs": "runs.tsv"}, fails=True)
    assert f"error: {message}" in output
    assert "Traceback" not in output


@pytest.mark.parametrize("record", ["results/sub1/model/model.json", "work/origin.json"])
@pytest.mark.parametrize(
    ("was", "message"), [(True, "from simulated data"), (False, "would replace")]
)
def test_simulated_and_real_results_never_share_a_folder(
    tmp_path, monkeypatch, record, was, message
):
    monkeypatch.chdir(tmp_path)
    Path(record).parent.mkdir(parents=True)
    Path(record).write_text(json.dumps({"simulated": was}))
    check_origin(was)
    with pytest.raises(UserError, match=message):
        check_origin(not was)
