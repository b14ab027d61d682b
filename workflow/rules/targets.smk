rule cut_clips:
    """Cut a stimulus into 2 s clips."""
    input:
        stimulus_file,
    output:
        out=directory("work/targets/{stimulus}/frames-{key}.zarr"),
    log:
        "logs/cut_clips/{stimulus}-{key}.log",
    conda:
        ENVIRONMENT
    params:
        job=job("cut_clips", stimulus),
        files=files,
    shell:
        STAGE


rule cache_clip:
    """Embed the clips with CLIP."""
    input:
        WEIGHTS,
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/clip-{key}.zarr"),
    log:
        "logs/cache_clip/{stimulus}-{key}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("cache_clip"),
        files=files,
    shell:
        STAGE


rule cache_vae:
    """Encode the clips with the VAE."""
    input:
        WEIGHTS,
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/vae-{key}.zarr"),
    log:
        "logs/cache_vae/{stimulus}-{key}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("cache_vae"),
        files=files,
    shell:
        STAGE


rule label_clips:
    """Give each clip a caption, concepts and a key-object mask."""
    input:
        WEIGHTS,
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/labels-{key}.zarr"),
    log:
        "logs/label_clips/{stimulus}-{key}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("label_clips"),
        files=files,
    shell:
        STAGE
