rule cache_truth:
    """Classify the true test clips, once for all subjects and variants."""
    input:
        weights("cache_truth"),
        clips=made_by("cut_clips"),
    output:
        out=directory("work/targets/{stimulus}/truth-{key}.zarr"),
    log:
        "logs/cache_truth/{stimulus}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("cache_truth"),
    params:
        **job("cache_truth"),
    shell:
        STAGE


rule fit_baselines:
    """Predict the test clips by ridge regression, the nearest clip and the mean."""
    input:
        samples=made_by("shift_hrf", subject=trainers, split="train"),
        test=made_by("shift_hrf", subject=tested, split="test"),
        clips=made_by("cut_clips", stimulus=training_stimuli),
        clip=made_by("cache_clip", stimulus=training_stimuli),
        vae=made_by("cache_vae", stimulus=training_stimuli),
    output:
        out=directory("work/folds/{subject}/baselines-{key}.zarr"),
    log:
        "logs/fit_baselines/{subject}-{key}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("fit_baselines"),
    params:
        **job("fit_baselines"),
    shell:
        STAGE


rule score_retrieval:
    """Find each test clip among the others, from the predicted embeddings."""
    input:
        decoded=made_by("decode"),
        baselines=made_by("fit_baselines"),
        clip=made_by("cache_clip", stimulus=test_stimuli),
    output:
        out="results/{variant}{subject}/retrieval.json",
    log:
        "logs/score_retrieval/{variant}{subject}.log",
    conda:
        LIGHT
    resources:
        **needs("score_retrieval"),
    params:
        **job("score_retrieval", simulated),
    shell:
        STAGE


rule evaluate:
    """Score the decoded clips."""
    input:
        weights("evaluate"),
        made_by("export_videos"),
        quality=made_by("check_quality", variant="", subject=fold_subjects),
        model=made_by("export_model"),
        decoded=made_by("decode"),
        generated=made_by("generate", part=parts),
        retrieval=made_by("score_retrieval"),
        clips=made_by("cut_clips", stimulus=test_stimuli),
        labels=made_by("label_clips", stimulus=test_stimuli),
        truth=made_by("cache_truth", stimulus=test_stimuli),
    output:
        out=report("results/{variant}{subject}/metrics.json", category="{variant}{subject}"),
    log:
        "logs/evaluate/{variant}{subject}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("evaluate"),
    params:
        **job("evaluate", result_description),
    shell:
        STAGE


rule score_baselines:
    """Decode and score the baselines' frames."""
    input:
        weights("score_baselines"),
        baselines=made_by("fit_baselines"),
        clips=made_by("cut_clips", stimulus=test_stimuli),
        truth=made_by("cache_truth", stimulus=test_stimuli),
    output:
        out="results/{variant}{subject}/baselines.json",
    log:
        "logs/score_baselines/{variant}{subject}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("score_baselines"),
    params:
        **job("score_baselines", simulated),
    shell:
        STAGE
