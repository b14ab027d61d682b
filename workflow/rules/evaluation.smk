rule cache_truth:
    """Classify the true test clips, once for all subjects and variants."""
    input:
        WEIGHTS,
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/truth-{key}.zarr"),
    log:
        "logs/cache_truth/{stimulus}-{key}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("cache_truth"),
        files=files,
    shell:
        STAGE


rule evaluate:
    """Score the decoded clips."""
    input:
        WEIGHTS,
        made_by("export_videos"),
        model=made_by("export_model"),
        decoded=made_by("decode"),
        generated=made_by("generate"),
        clips=made_by("cut_clips", stimulus=test_stimuli),
        clip=made_by("cache_clip", stimulus=test_stimuli),
        truth=made_by("cache_truth", stimulus=test_stimuli),
    output:
        out="results/{variant}{subject}/metrics.json",
    log:
        "logs/evaluate/{variant}{subject}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    params:
        job=job("evaluate", result_description),
        files=files,
    shell:
        STAGE
