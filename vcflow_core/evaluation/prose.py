"""The methods of one fold in words, from its metrics.json."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vcflow_core.evaluation.blocks import DRAWS, blocks_of
from vcflow_core.evaluation.references import DATA_SETS, HCP, REFERENCES
from vcflow_core.model.switches import decoder_losses, encoder_losses
from vcflow_core.settings import DecoderSettings, EncoderSettings, Section
from vcflow_core.support.areas import VISUAL_AREAS
from vcflow_core.support.clips import CLIP_SECONDS

Json = Mapping[str, Any]
BASELINES = {
    "ridge": "ridge regression from the responses to CLIP's tokens and the VAE's latents",
    "nearest": "the training clip with the most similar mean response",
    "mean": "the mean of the training frames' latents",
}


class Scans(Section):
    """Whether any run of the fold is of each kind."""

    series: bool
    betas: bool
    with_confounds: bool


def methods_text(result: Json, scans: Scans) -> str:
    paths = [each["path"] for each in result["inputs"]]
    known = [each for sign, each in DATA_SETS.items() if any(re.search(sign, p) for p in paths)]
    accessions = sorted({found for path in paths for found in re.findall(r"\bds\d{6}\b", path)})
    sources = [name for name, _ in known] + [f"OpenNeuro {each}" for each in accessions]
    parts = [
        _design(result, sources),
        _preparation(result["settings"]["fmri"], scans),
        _targets(result),
        _method(result),
        _generation(result),
        _scoring(result),
    ]
    text = " ".join(sentence for part in parts for sentence in part)
    cited = "\n".join(f"- {full}" for short, full in REFERENCES.items() if short in text)
    thanks = "\n\n".join([HCP, *(wording for _, wording in known if wording)])
    advice = "Add how the scans were acquired and preprocessed, and check the terms of your data."
    note = "**Simulated data.** This says nothing about real brains."
    sections = [f"# Methods for {_code(result['subject'])}"]
    sections += [f"> {note if result['simulated'] else advice}", text]
    return "\n\n".join([*sections, "## Acknowledgements", thanks, "## References", cited]) + "\n"


def _code(text: str) -> str:
    """A code span, in which Markdown leaves a user's text as it is."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _names(names: Sequence[str]) -> str:
    return _joined([_code(name) for name in names])


def _models(result: Json, *roles: str) -> str:
    used = (result["models"][role]["name"] for role in roles if role in result["models"])
    return _names(list(dict.fromkeys(used)))


def _design(result: Json, sources: Sequence[str]) -> Iterator[str]:
    subject, minutes = _code(result["subject"]), result["calibration_minutes"]
    if result["simulated"]:
        yield "The study used simulated scans."
    if sources:
        yield f"Scans came from {_joined(sources)}."
    repeats = f"the mean of up to {result['repeats']} repeats"
    yield (
        f"We decoded {result['clips']} test clips of {CLIP_SECONDS} s from the fMRI of {subject}, "
        f"each from {repeats if result['repeats'] > 1 else 'a single showing'}."
    )
    pretrained = result["pretrained_on"]
    before = f"pretrained on {_names(pretrained)} and " if pretrained else ""
    yield f"The decoder was {before}trained on {_names(result['trained_on'])}."
    if result["subject_specific"]:
        yield "It is subject-specific, since it was trained on the decoded person's own runs."
    if minutes:
        yield f"It was calibrated on {minutes:.1f} minutes of that person's training runs."
    if not (minutes or result["subject_specific"]):
        yield "None of the decoded person's data entered training."
    if runs := {row["bold"] for row in result["excluded"]}:
        yield f"All or part of {len(runs)} of the runs was left out, as `excluded.tsv` lists."


def _preparation(fmri: Json, scans: Scans) -> Iterator[str]:
    yield (
        f"Responses were taken from {len(VISUAL_AREAS)} visual areas of the HCP multi-modal "
        "parcellation (Glasser et al., 2016) on the fs_LR 32k surface."
    )
    if scans.series:
        removed = f"a polynomial of order {fmri['detrend_order']} or less"
        if scans.with_confounds and fmri["confounds"]:
            removed += f" and, where a run had them, the confounds {_names(fmri['confounds'])}"
        window = f", with {fmri['window']} steps of {CLIP_SECONDS} s on each side available"
        yield (
            f"Each vertex's time series was z-scored within its run, after removing {removed}, and "
            f"read at a lag of {fmri['lag_seconds']:g} s{window if fmri['window'] else ''}."
        )
    if scans.betas:
        yield "Single-trial betas were z-scored at each vertex, with no lag or detrending."


def _targets(result: Json) -> Iterator[str]:
    targets = result["settings"]["targets"]
    yield (
        f"Each clip was described by {targets['frames']['count']} frames, through CLIP (Radford et "
        f"al., 2021; {_models(result, 'clip')}) and a variational autoencoder (VAE; Rombach et "
        f"al., 2022; {_models(result, 'vae')})."
    )
    if "label_masks" in result["models"]:
        own = ", except where our own labels replaced them" if targets["label_table"] else ""
        labellers = _models(result, "clip", "label_captioner", "label_detector", "label_masks")
        yield f"Captions, concepts and key-object masks were model-labelled by {labellers}{own}."


def _method(result: Json) -> Iterator[str]:
    method, settings = result["method"], result["settings"]
    if method != "vcflow":
        yield f"The decoder was {BASELINES.get(method) or f'the method in {_code(method)}'}."
        return
    encoder = EncoderSettings(**settings["encoder"])
    decoder = DecoderSettings(**settings["decoder"])
    modules = {
        "a vision transformer on a flat map of the cortex": True,
        "the Subject-Agnostic Redistribution Adapter": encoder.sara.enabled,
        "a diffusion prior": "prior" in encoder_losses(encoder),
        "the Hierarchical Cognitive Alignment Module": decoder.hcam.enabled,
        "the Hierarchical Explicit Decoder": decoder.hed.enabled,
    }
    yield (
        "We used an independent implementation of VCFlow (Lu et al., 2026), with "
        f"{_joined([name for name, used in modules.items() if used])}."
    )
    if encoder.vit.start_from:
        yield f"The transformer started from {_code(encoder.vit.start_from.model)}."
    if decoder.hcam.enabled:
        yield f"Areas were assigned to streams by scheme {_code(settings['fmri']['roi_scheme'])}."
    if encoder.linear.enabled:
        yield (
            "Unlike in that paper, responses were first denoised by ridge regression to a code of "
            f"up to {encoder.linear.rank} dimensions."
        )
    training = settings["training"]
    losses = _names([*encoder_losses(encoder), *decoder_losses(decoder)])
    yield (
        f"The encoder was trained for {training['encoder']['epochs']} epochs and the decoder for "
        f"{training['decoder']['epochs']}, with the losses {losses} switched on. Each kept its "
        f"epoch of lowest loss on the {training['validation']['share']:.0%} of the training clips "
        "that were set aside for validation."
    )
    if training["cross_fit"]:
        yield (
            "Unlike in that paper, the decoder was trained on cross-fitted tokens: those for each "
            "half of the training clips came from an encoder that was trained on the other half."
        )
    labels = ", captions and concepts" if settings["encoding"]["labels"] else ""
    yield (
        "An encoding model from CLIP's features to the responses, which is not in that paper, gave "
        f"the scores for identification, and each clip's confidence{labels}."
    )


def _generation(result: Json) -> Iterator[str]:
    generation = result["settings"]["generation"]
    if result["retrieved"]:
        folders = f" and {_names(generation['library'])}" if generation["library"] else ""
        yield (
            f"Videos were not generated but retrieved from the training stimuli{folders}, never "
            "from the test stimuli, and brought to the decoded layout and colour."
        )
    elif generation["generator"] == "diffusion":
        models = _models(result, "stable_diffusion", "motion", "lora", "control", "image_prompt")
        yield (
            "Videos were generated from the predictions by latent diffusion with AnimateDiff (Guo "
            f"et al., 2023; {models})."
        )
    else:
        yield "Videos were the predicted latents as the VAE decodes them, without diffusion."


def _scoring(result: Json) -> Iterator[str]:
    judges = _models(result, "frame_classifier", "video_classifier", "clip_pcc")
    yield (
        "We scored identification among all test clips, and the usual metrics (Lu et al., 2026): "
        f"SSIM, PSNR, and, with {judges} as judges, N-way classification and CLIP-pcc."
    )
    if (blocks := len(blocks_of(result["clips"]))) > 1:
        yield (
            f"95% intervals came from a bootstrap over {blocks} blocks of neighbouring clips, and "
            f"one-sided, uncorrected p values from {DRAWS:,} permutations of those blocks."
        )
    yield f"The baselines were {'; '.join(BASELINES.values())}."
    version = f" {result['versions']['vcflow']}" if "vcflow" in result["versions"] else ""
    yield (
        f"The analysis ran in the `vcflow`{version} workflow for Snakemake (Mölder et al., 2021), "
        f"with the preset {_code(result['preset'])} and seed {result['settings']['seed']}."
    )
