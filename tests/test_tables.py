"""Delimited tables, the run table, the label table and settings files."""

import pytest

from vcflow_core.datasets.label_table import read_label_table
from vcflow_core.datasets.table import read_runs
from vcflow_core.errors import UserError
from vcflow_core.support.progress import log
from vcflow_core.support.tables import number, read_table
from vcflow_core.support.yaml_files import read_yaml


@pytest.fixture
def put(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def runs_of(put):
    for name in ("a.mp4", "1.nii", "2.nii", "3.nii", "e.tsv"):
        put("", name)

    def read(columns, *rows):
        lines = [f"split;stimulus;subject;bold;{columns}", *(f"both;a.mp4;{row}" for row in rows)]
        return read_runs([put("\n".join(lines))])

    return read


@pytest.mark.parametrize("last", ["3,z", '3,"z"', '3,z"'])
def test_an_unclosed_quote_is_refused_with_its_line(put, last):
    with pytest.raises(UserError, match="line 3: a quote is not closed"):
        read_table(put(f'a,b\n1,x\n2,"y\n{last}\n'), ["a"])


def test_a_quoted_cell_may_hold_a_line_break(put):
    rows = read_table(put('a,b\n1,"x\ny"\n2,z\n'), ["a"])
    assert rows == {2: {"a": "1", "b": "x\ny"}, 4: {"a": "2", "b": "z"}}


def test_a_comma_is_decimal_where_its_cell_or_column_shows_it(put):
    rows = read_table(put("a;b\n0,125;1,500\n4,002;2\n1234,567;2\n-1,5E-2;2\n"), ["a"])
    assert [number(row["a"]) for row in rows.values()] == [0.125, 4.002, 1234.567, -0.015]
    with pytest.raises(UserError, match="'1,500' is not a plain number"):
        number(rows[2]["b"])


def test_a_name_is_one_person_in_any_unicode_form(runs_of):
    runs, problems = runs_of("", "Zo\u00eb;1.nii", "Zoe\u0308;2.nii")
    assert ({run.subject for run in runs}, problems) == ({"Zo\u00eb"}, [])
    assert "only by case" in runs_of("", "Stra\u00dfe;1.nii", "STRASSE;2.nii")[1][0]


def test_an_onset_may_be_empty_but_not_unknown(runs_of):
    (run,), (problem,) = runs_of("onset;tr;events", "a;1.nii;;n/a;N/A", "a;2.nii;n/a")
    assert (run.onset, run.tr, run.events) == (0, None, None)
    assert "line 3: `onset` is n/a" in problem


def test_betas_need_events(runs_of):
    (run,), (problem,) = runs_of("betas;events", "a;1.nii;TRUE;e.tsv", "a;2.nii;true")
    assert run.betas
    assert "line 3: `betas` needs `events`" in problem


def test_start_time_is_taken_out_of_the_onsets_of_old_tables(runs_of, put, monkeypatch):
    for scan in "123":
        put('{"StartTime": 0.97}', f"{scan}.json")
    rows = "a;1.nii;-0.97;e.tsv", "a;2.nii;-0.97", "a;3.nii;-1;e.tsv"
    said = []
    monkeypatch.setattr(log, "info", lambda *message: said.append(message))
    runs, _ = runs_of("onset;events", *rows)
    assert [run.onset for run in runs] == [0, -0.97, -1]
    assert len(said) == 1


def test_a_clip_number_may_be_written_as_a_float(put):
    labels = read_label_table(put("video,clip,caption\na.mp4,13.0,x\na,10,y\n"), ["a"], [])
    assert [label.clip for label in labels["a"]] == [10, 13]
    with pytest.raises(UserError, match="is not a whole number"):
        read_label_table(put("video,clip,caption\na,13.5,x\n"), ["a"], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nfmri: {}\nseed: 2", "`seed` is given twice, on lines 1 and 3"),
        ("a:\n- b:\n    c: 1\n    'c': 2", "`c` is given twice, on lines 3 and 4"),
        ("- seed", "holds no settings"),
        ("a: [", "not readable as YAML"),
    ],
)
def test_bad_settings_are_refused(put, text, message):
    with pytest.raises(UserError, match=f"own.yaml: {message}"):
        read_yaml(put(text, "own.yaml"))


def test_settings_may_be_empty_or_override_a_merge(put):
    assert read_yaml(put("# nothing")) == {}
    assert read_yaml(put("a: &a {x: 1, y: 1}\nb: {<<: *a, x: 2}"))["b"] == {"x": 2, "y": 1}
