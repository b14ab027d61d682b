"""The pretrained models that some settings call for."""

from vcflow_core.settings import Settings
from vcflow_core.weights import DIFFUSERS, OPEN_CLIP, TRANSFORMERS


def pretrained_models(settings: Settings) -> dict[str, tuple[str, tuple[str, ...]]]:
    """Each role's model, and the files of it that are needed."""
    targets, evaluation = settings.targets, settings.evaluation
    captions = settings.decoder.captions.model if "caption" in settings.decoder.weights else None
    roles = {
        "clip": (targets.clip.model, OPEN_CLIP),
        "vae": (targets.vae.model, DIFFUSERS),
        "mask_features": (targets.labels.patch_model, TRANSFORMERS),
        "captions": (captions, TRANSFORMERS),
        "frame_classifier": (evaluation.frame_classifier, TRANSFORMERS),
        "video_classifier": (evaluation.video_classifier, TRANSFORMERS),
        "clip_pcc": (evaluation.clip, OPEN_CLIP),
    }
    return {role: (model, files) for role, (model, files) in roles.items() if model}
