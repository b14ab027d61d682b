rule decode:
    """Predict the held-out subject's test clips."""
    input:
        encoder=made_by("train_encoder"),
        decoder=made_by("train_decoder"),
        samples=made_by("shift_hrf", subject=tested, split="test"),
        calibration=plainly(calibration_samples),
    output:
        out=directory("work/folds/{subject}/decoded-{key}.zarr"),
    log:
        "logs/decode/{subject}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("decode"),
    params:
        **job("decode"),
    shell:
        STAGE


rule generate:
    """Turn a share of the predictions into frames."""
    input:
        weights("generate"),
        decoded=made_by("decode"),
    output:
        out=directory("work/folds/{subject}/generated-{key}-{part}.zarr"),
    log:
        "logs/generate/{subject}-{key}-{part}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("generate"),
    params:
        **job("generate", lambda wildcards: {"part": wildcards.part}),
    shell:
        STAGE


rule export_videos:
    """Write the clips, masks and captions for people to open."""
    input:
        made_by("export_model"),
        decoded=made_by("decode"),
        generated=made_by("generate", part=parts),
    output:
        out=directory("results/{variant}{subject}/videos"),
        masks=directory("results/{variant}{subject}/masks"),
        table="results/{variant}{subject}/clips.tsv",
    log:
        "logs/export_videos/{variant}{subject}.log",
    conda:
        LIGHT
    resources:
        **needs("export_videos"),
    params:
        **job("export_videos", simulated),
    shell:
        STAGE
