# The held-out subject's files are no input of any rule here.


rule pretrain:
    """Train the backbone on the `pretrain` rows."""
    input:
        weights("pretrain"),
        samples=made_by("shift_hrf", subject=pretrainers, split="pretrain"),
        clip=made_by("cache_clip", stimulus=pretraining_stimuli),
    output:
        out=directory("work/pretrain/{people}/encoder-{key}"),
    log:
        "logs/pretrain/{people}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("pretrain"),
    params:
        **job("pretrain"),
    shell:
        STAGE


rule train_encoder:
    """Train the Brain Model, SARA and the prior on the other subjects."""
    input:
        weights("train_encoder"),
        samples=made_by("shift_hrf", subject=trainers, split="train"),
        clip=made_by("cache_clip", stimulus=training_stimuli),
        pretrained=pretrained_encoder,
    output:
        out=directory("work/folds/{subject}/encoder-{key}"),
    log:
        "logs/train_encoder/{subject}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("train_encoder"),
    params:
        **job("train_encoder"),
    shell:
        STAGE


rule train_decoder:
    """Train HCAM and HED on the other subjects."""
    input:
        weights("train_decoder"),
        encoder=made_by("train_encoder"),
        samples=made_by("shift_hrf", subject=trainers, split="train"),
        clip=made_by("cache_clip", stimulus=training_stimuli),
        vae=made_by("cache_vae", stimulus=training_stimuli),
        labels=made_by("label_clips", stimulus=training_stimuli),
    output:
        out=directory("work/folds/{subject}/decoder-{key}"),
    log:
        "logs/train_decoder/{subject}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("train_decoder"),
    params:
        **job("train_decoder"),
    shell:
        STAGE


rule export_model:
    """Gather the model into one portable folder."""
    input:
        encoder=made_by("train_encoder"),
        decoder=made_by("train_decoder"),
    output:
        out=directory("results/{variant}{subject}/model"),
    log:
        "logs/export_model/{variant}{subject}.log",
    conda:
        LIGHT
    resources:
        **needs("export_model"),
    params:
        **job("export_model", model_description),
    shell:
        STAGE
