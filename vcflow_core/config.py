"""Settings from their three layers: config.yaml, a preset, and the user's own."""

import difflib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from vcflow_core.errors import UserError, refuse
from vcflow_core.settings import Settings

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
