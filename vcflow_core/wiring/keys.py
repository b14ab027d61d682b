"""The settings that each stage takes, and the key under which its output is kept.

A key hashes a stage's own settings and the keys of the stages before it. Variants whose keys
agree share the output; a stage that is not listed here takes no settings.
"""

import re
from typing import Any

from vcflow_core.settings import Settings
from vcflow_core.support.digests import digest

AFTER = {
    "extract_rois": (),
    "zscore": ("extract_rois",),
    "shift_hrf": ("zscore",),
    "cut_clips": (),
    "cache_clip": ("cut_clips",),
    "cache_vae": ("cut_clips",),
    "label_clips": ("cut_clips",),
    "cache_truth": ("cut_clips",),
    "pretrain": ("shift_hrf", "cache_clip"),
    "train_encoder": ("shift_hrf", "cache_clip", "pretrain"),
    "train_decoder": ("train_encoder", "cache_vae", "label_clips"),
    "decode": ("train_decoder",),
    "fit_baselines": ("shift_hrf", "cache_clip", "cache_vae"),
    "generate": ("decode",),
}


def own_settings(stage: str, settings: Settings) -> dict[str, Any]:
    """The keyword arguments that the stage's `run` takes from the settings."""
    fmri, targets, training = settings.fmri, settings.targets, settings.training
    diffusion = settings.generation.chosen
    learning = {
        "contrast": settings.contrast,
        "validation": training.validation,
        "seed": settings.seed,
    }
    arguments: dict[str, dict[str, Any]] = {
        "simulate": {"demo": settings.demo},
        "extract_rois": {"scheme": fmri.scheme},
        "zscore": {"detrend_order": fmri.detrend_order, "columns": fmri.confounds},
        "shift_hrf": {"lag_seconds": fmri.lag_seconds, "window": fmri.window},
        "cut_clips": {"frames": targets.frames},
        "cache_clip": {"clip": targets.clip},
        "cache_vae": {"vae": targets.vae},
        "label_clips": {"labels": targets.labels, "clip_model": targets.clip.model},
        "cache_truth": {"evaluation": settings.evaluation},
        "pretrain": {
            "encoder": settings.encoder.backbone,
            "schedule": training.pretrain,
            **learning,
        },
        "train_encoder": {"encoder": settings.encoder, "schedule": training.encoder, **learning},
        "train_decoder": {
            "decoder": settings.decoder,
            "scheme": fmri.scheme,
            "concepts": targets.labels.concepts,
            "schedule": training.decoder,
            **learning,
        },
        "decode": {"calibration_minutes": settings.calibration_minutes},
        "generate": {
            "vae_model": targets.vae.model,
            "diffusion": diffusion,
            "seed": settings.seed if diffusion else 0,
            "parts": settings.generation.jobs,
        },
        "check_quality": {"lag_seconds": fmri.lag_seconds},
        "fit_baselines": {"validation": training.validation},
        "score_baselines": {"vae_model": targets.vae.model, "evaluation": settings.evaluation},
        "evaluate": {"evaluation": settings.evaluation},
    }
    return arguments.get(stage, {})


def folder_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "_", text)[:60]


def stage_keys(settings: Settings, has_pretraining: bool) -> dict[str, str]:
    pretrains = has_pretraining and settings.training.use_pretraining
    keys: dict[str, str] = {}
    for stage, earlier in AFTER.items():
        used = [keys[name] for name in earlier if name != "pretrain" or pretrains]
        # These settings choose a stage's inputs, and are no argument of it.
        learns_from = (
            settings.training.subjects if stage in ("train_encoder", "fit_baselines") else ""
        )
        labelled_by = settings.targets.label_table if stage == "label_clips" else ""
        keys[stage] = digest([stage, own_settings(stage, settings), used, learns_from, labelled_by])
    return keys
