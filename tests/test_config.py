import re
import tomllib

import pytest
import study
import yaml
from study import ROOT

from vcflow_core.api import UserError
from vcflow_core.cli import main
from vcflow_core.config import load_settings, load_variants
from vcflow_core.wiring.resources import LIGHT, MODEL, SCORING, TRAINING, request


def test_the_user_overrides_the_preset_which_overrides_the_defaults():
    settings = load_settings(
        {"preset": "paper", "training": {"encoder": {"learning_rate": "1e-5"}}}
    )
    assert settings.training.encoder.learning_rate == 1e-5
    assert settings.training.encoder.epochs == 50
    assert settings.fmri.lag_seconds == 6


def test_best_is_paper_with_the_linear_path_which_paper_lacks():
    paper, best = (load_settings({"preset": name}) for name in ("paper", "best"))
    assert (paper.encoder.linear.enabled, paper.fmri.window) == (False, 0)
    assert (best.preset, best.encoder.linear.enabled, best.fmri.window) == ("best", True, 2)
    assert (best.encoder.vit, best.targets) == (paper.encoder.vit, paper.targets)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (
            {"fmri": {"lag_second": 4}},
            "fmri.lag_second: there is no such setting. Did you mean lag_seconds",
        ),
        ({"preset": "huge"}, "'huge' is unknown; choose from best, paper, small"),
        ({"preset": "paper", "calibration_minutes": 8}, "needs encoder.linear.enabled"),
        ({"fmri": {"roi_scheme": "C"}}, "roi_scheme must be one of A, B"),
        ({"fmri": {"schemes": {"A": {"early": ["V9"]}}}}, "unknown area 'V9'; choose from V1"),
        ({"seed": -1, "contrast": {"beta": "x"}}, "2 problems"),
        ({"variants": {"mine": {"sead": 1}}}, "variant mine: setting sead: .* Did you mean seed"),
        ({"variants": {"mine": {"runs": "a.tsv"}}}, "variant mine: `runs` is the same for all"),
        (
            {"experiments": {"mine": {"variants": ["x"]}}},
            "experiment mine: there is no variant 'x'",
        ),
    ],
)
def test_bad_settings_are_explained(user, message):
    with pytest.raises(UserError, match=message):
        load_variants(user)


def test_the_conda_environments_hold_the_projects_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {*project["dependencies"], *project["optional-dependencies"]["spaces"]}
    light, torch = (
        set(yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"][-1]["pip"])
        for name in ("light", "torch")
    )
    assert light < torch
    assert torch == {
        each for each in wanted if not re.match(r"snakemake|ruamel|rich|psutil|templateflow", each)
    }


def test_cluster_requests_follow_the_data_and_grow_on_retry():
    hardware = load_settings({"preset": "paper", "hardware": {"gpus": 4}}).hardware
    assert [request(needs, hardware, 1, 1, 1)["gpu"] for needs in (LIGHT, MODEL, TRAINING)] == [
        0,
        1,
        4,
    ]
    first, larger, retried = (
        request(SCORING, hardware, *how) for how in ((1, 1, 1), (9, 1, 1), (1, 1, 2))
    )
    for name in ("mem_mb", "runtime"):
        assert larger[name] > first[name]
        assert retried[name] == 2 * first[name]


def test_a_key_given_twice_is_refused(tmp_path):
    (tmp_path / "mine.yaml").write_text("fmri: {window: 1}\nfmri: {lag_seconds: 4}\n")
    for options in (
        ["--configfile", str(tmp_path / "mine.yaml")],
        ["--config", "seed=1", "seed=2"],
    ):
        assert "is given twice" in study.snakemake(tmp_path, options=["-n", *options], fails=True)


def test_vcflow_config_prints_the_settings_in_force_with_their_comments(capsys):
    assert main(["config", "--config", "preset=best", "fmri={lag_seconds: 4}"]) == 0
    printed = capsys.readouterr().out
    assert load_settings(yaml.safe_load(printed)) == load_settings(
        {"preset": "best", "fmri": {"lag_seconds": 4}}
    )
    assert re.search(r"lag_seconds: 4.0 +# haemodynamic delay", printed)


def test_paper_without_a_gpu_stops_before_any_job_with_the_cause(tmp_path):
    said = study.snakemake(tmp_path, settings={"preset": "paper"}, fails=True)
    assert "error: these settings need a GPU, but VCFLOW_CPU hides every GPU" in said
    assert not (tmp_path / "logs").exists()
