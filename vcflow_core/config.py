"""Settings from their three layers: config.yaml, a preset, and the user's own."""

import difflib
import io
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from vcflow_core.errors import UserError, refuse
from vcflow_core.settings import Settings
from vcflow_core.support.yaml_files import read_yaml

PACKAGE = Path(__file__).resolve().parent  # jobs reach it through a link
# A wheel carries the workflow inside the package; a checkout has it beside the package.
PIPELINE = PACKAGE / "pipeline" if (PACKAGE / "pipeline").is_dir() else PACKAGE.parent
PRESETS = PIPELINE / "workflow" / "presets"
SHARED = ("runs", "holdout", "demo", "hardware", "variants", "experiments")


def load_settings(user: Mapping[str, Any]) -> Settings:
    defaults = _read(PIPELINE / "config.yaml")
    preset = user.get("preset", defaults["preset"])
    known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
    if preset not in known:
        raise UserError(f"setting preset: {preset!r} is unknown; choose from {', '.join(known)}.")
    try:
        return Settings.model_validate(merge(merge(defaults, _preset(preset)), user))
    except ValidationError as error:
        refuse(_explain(problem, defaults) for problem in error.errors())
        raise


def load_variants(user: Mapping[str, Any]) -> dict[str, Settings]:
    """The main settings, under the name "", and those of each variant."""
    main = load_settings(user)
    variants = {"": main}
    for name, overrides in main.variants.items():
        if shared := [key for key in SHARED if key in overrides]:
            raise UserError(
                f"variant {name}: `{shared[0]}` is the same for all variants. Move it up."
            )
        try:
            variants[name] = load_settings(merge(user, overrides))
        except UserError as error:
            raise UserError(f"variant {name}: {error}") from None
    refuse(
        f"experiment {name}: there is no variant {variant!r}. Define it under `variants`."
        for name, experiment in main.experiments.items()
        for variant in experiment.variants
        if variant not in main.variants
    )
    return variants


def check_repeats(files: Iterable[Path], pairs: Iterable[str]) -> None:
    """Snakemake keeps the last of two equal keys, in a --configfile as in --config's pairs."""
    for file in files:
        read_yaml(Path(file))
    keys = Counter(pair.partition("=")[0] for pair in pairs)
    refuse(f"--config: `{key}` is given twice. Merge the two." for key, n in keys.items() if n > 1)


def commented(settings: Settings) -> str:
    """As YAML, with config.yaml's comments."""
    from ruamel.yaml import YAML

    def fill(page: Any, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            if isinstance(value, Mapping) and isinstance(page.get(key), Mapping):
                fill(page[key], value)
            elif key not in page or page[key] != value:
                page[key] = value

    editor, text = YAML(), io.StringIO()
    editor.width = 100
    editor.representer.add_representer(type(None), _represent_null)
    page = editor.load(PIPELINE / "config.yaml")
    fill(page, settings.model_dump(mode="json"))
    editor.dump(page, text)
    return text.getvalue().partition("\n\n")[2]  # without the heading about defaults


def _represent_null(representer: Any, _: None) -> Any:
    return representer.represent_scalar("tag:yaml.org,2002:null", "null")


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        # A nested --config value arrives as text, which pydantic converts, but for null.
        merged[key] = merge(base[key], value) if nested else None if value == "null" else value
    return merged


def _preset(name: str) -> dict[str, Any]:
    """One that names another `preset` builds on it."""
    own = _read(PRESETS / f"{name}.yaml")
    return merge(_preset(own["preset"]) if "preset" in own else {}, own) | {"preset": name}


@cache
def _read(path: Path) -> dict[str, Any]:
    return dict(yaml.safe_load(path.read_text(encoding="utf-8")))


def _explain(problem: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    if not problem["loc"]:
        return f"settings: {problem['msg'].removeprefix('Value error, ')}."
    *parents, key = map(str, problem["loc"])
    name = ".".join([*parents, key])
    if problem["type"] != "extra_forbidden":
        return f"setting {name}: {problem['msg'].removeprefix('Value error, ')}."
    for parent in parents:
        defaults = defaults.get(parent) or {}
    close = difflib.get_close_matches(key, list(defaults), n=1)
    hint = f"Did you mean {close[0]}?" if close else "config.yaml lists every setting."
    return f"setting {name}: there is no such setting. {hint}"
