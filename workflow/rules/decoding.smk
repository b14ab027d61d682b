rule decode:
    """Predict the held-out subject's test clips."""
    input:
        encoder=made_by("train_encoder"),
        decoder=made_by("train_decoder"),
        samples=made_by("shift_hrf", subject=tested, split="test"),
    output:
        out=directory("work/folds/{subject}/decoded-{key}.zarr"),
    log:
        "logs/decode/{subject}-{key}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("decode"),
        files=files,
    shell:
        STAGE


rule generate:
    """Turn the predictions into frames."""
    input:
        WEIGHTS,
        decoded=made_by("decode"),
    output:
        out=directory("work/folds/{subject}/generated-{key}.zarr"),
    log:
        "logs/generate/{subject}-{key}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("generate"),
        files=files,
    shell:
        STAGE


rule export_videos:
    """Write the clips, masks and captions for people to open."""
    input:
        made_by("export_model"),
        decoded=made_by("decode"),
        generated=made_by("generate"),
    output:
        out=directory("results/{variant}{subject}/videos"),
        masks=directory("results/{variant}{subject}/masks"),
        table="results/{variant}{subject}/clips.tsv",
    log:
        "logs/export_videos/{variant}{subject}.log",
    conda:
        ENVIRONMENT
    params:
        job=job("export_videos", simulated),
        files=files,
    shell:
        STAGE
