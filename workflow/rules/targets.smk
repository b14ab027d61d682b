rule cut_clips:
    """Cut a stimulus into 2 s clips."""
    input:
        stimulus_file,
    output:
        out=directory("work/targets/{stimulus}/frames-{key}.zarr"),
    log:
        "logs/cut_clips/{stimulus}-{key}.log",
    conda:
        LIGHT
    resources:
        **needs("cut_clips", media),
    params:
        **job("cut_clips", stimulus),
    shell:
        STAGE


rule cache_clip:
    """Embed the clips with CLIP."""
    input:
        weights("cache_clip"),
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/clip-{key}.zarr"),
    log:
        "logs/cache_clip/{stimulus}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("cache_clip"),
    params:
        **job("cache_clip"),
    shell:
        STAGE


rule cache_vae:
    """Encode the clips with the VAE."""
    input:
        weights("cache_vae"),
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/vae-{key}.zarr"),
    log:
        "logs/cache_vae/{stimulus}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("cache_vae"),
    params:
        **job("cache_vae"),
    shell:
        STAGE


rule label_clips:
    """Give each clip a caption, concepts and a key-object mask."""
    input:
        weights("label_clips"),
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/labels-{key}.zarr"),
    log:
        "logs/label_clips/{stimulus}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("label_clips"),
    params:
        **job("label_clips", own_labels),
    shell:
        STAGE
