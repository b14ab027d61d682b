import os
import shutil

os.environ["HF_HUB_OFFLINE"] = "1"  # the tests download nothing
os.environ["VCFLOW_CPU"] = "1"  # and their figures are the CPU's, but for test_devices.py's
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as in jobs

import pytest
import study

from vcflow_core.config import load_settings, merge
from vcflow_core.support.progress import log

MARKUP = '=1+1 <img src=x onerror="document.title=1"><b>bold</b>'


def pytest_ignore_collect(collection_path, config):
    """`pytest -m gpu` runs on a machine that lacks what the other tests import."""
    is_other = collection_path.suffix == ".py" and collection_path.name != "test_devices.py"
    return True if is_other and config.option.markexpr == "gpu" else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, one process makes the finished study and runs all that read it."""
    for item in items:
        if "finished" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("finished"))


def pytest_configure(config):
    if config.option.markexpr != "gpu":
        from hypothesis import settings

        settings.register_profile(
            "quick", max_examples=30, derandomize=True, deadline=None, database=None
        )
        settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def fresh_log():
    """The command line points the log at a stream that pytest closes."""
    yield
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Settings that name tiny models, those of the diffusion generator included."""
    import tiny

    root = tmp_path_factory.mktemp("models")
    return tiny.small_models(root) | {"generation": {"diffusion": tiny.diffusion(root)}}


@pytest.fixture(scope="session")
def settings(models):
    return load_settings(merge(study.SIZES, models))


@pytest.fixture(scope="session")
def finished(tmp_path_factory, models):
    """A study in which sub1's fold has run to its report, by diffusion, and by the docs' method."""
    folder = tmp_path_factory.mktemp("study")
    extra = {
        "targets": {"label_table": "labels.tsv"},
        "variants": {
            "diffusion": {"generation": {"generator": "diffusion", "jobs": 2}},
            "mine": {"method": "my_method.py", "generation": {"generator": "library"}},
        },
        "experiments": {"compared": {"variants": ["diffusion", "mine"]}},
    }
    study.write_study(folder, merge(models, extra))
    shutil.copy(study.ROOT / "docs/my_method.py", folder)
    (folder / "labels.tsv").write_text(
        f"video\tcaption\tconcepts\nsimulated_test\t{MARKUP}\tCat, sky\n"
    )
    study.snakemake(folder, "results/sub1/report.html", "results/compared.tsv")
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    """That study, moved elsewhere, for a test to change."""
    return shutil.copytree(finished, tmp_path / "moved", symlinks=True)
