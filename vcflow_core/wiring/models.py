"""The pretrained models that some settings call for."""

from vcflow_core.model.switches import decoder_losses
from vcflow_core.settings import Settings, WeightsFile
from vcflow_core.support.hub import DIFFUSERS, OPEN_CLIP, STABLE_DIFFUSION, TRANSFORMERS

Model = tuple[str, tuple[str, ...]]  # its name, and the files of it that are needed


def pretrained_models(settings: Settings) -> dict[str, Model]:
    """By role."""
    targets, evaluation = settings.targets, settings.evaluation
    labels, start = targets.labels, settings.encoder.vit.start_from
    captions = (
        settings.decoder.captions.model if "caption" in decoder_losses(settings.decoder) else None
    )
    roles: dict[str, tuple[str | None, tuple[str, ...]]] = {
        "clip": (targets.clip.model, OPEN_CLIP),
        "vae": (targets.vae.model, DIFFUSERS),
        "label_captioner": (labels.captioner, TRANSFORMERS),
        "label_detector": (labels.detector, TRANSFORMERS),
        "label_masks": (labels.segmenter if labels.detector else labels.patch_model, TRANSFORMERS),
        "captions": (captions, TRANSFORMERS),
        "frame_classifier": (evaluation.frame_classifier, TRANSFORMERS),
        "video_classifier": (evaluation.video_classifier, TRANSFORMERS),
        "clip_pcc": (evaluation.clip, OPEN_CLIP),
    }
    if start:
        roles["fmri_encoder"] = _one_file(start)
    if diffusion := settings.generation.chosen:
        lightning = diffusion.sampler == "lightning"
        roles |= {
            "stable_diffusion": (diffusion.base, STABLE_DIFFUSION),
            "motion": _one_file(diffusion.lightning)
            if lightning
            else (diffusion.motion, DIFFUSERS),
            **({"lora": _one_file(diffusion.lora)} if diffusion.lora and not lightning else {}),
            "control": (diffusion.control, DIFFUSERS),
            "image_prompt": _one_file(diffusion.image_prompt),
        }
    return {role: (model, files) for role, (model, files) in roles.items() if model}


def _one_file(weights: WeightsFile) -> Model:
    return weights.model, (weights.file,)
