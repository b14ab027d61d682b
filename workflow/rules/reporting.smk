rule map_cortex:
    """Draw the streams on the cortex, and the subjects before and after SARA."""
    input:
        encoder=made_by("train_encoder"),
        decoder=made_by("train_decoder"),
        samples=made_by("shift_hrf", subject=same_test, split="test"),
    output:
        out=directory("results/{variant}{subject}/figures"),
    log:
        "logs/map_cortex/{variant}{subject}.log",
    conda:
        TORCH
    threads: ALL_CORES
    resources:
        **needs("map_cortex"),
    params:
        **job("map_cortex", about_subject),
    shell:
        STAGE


rule report:
    """Put a subject's results on one page."""
    input:
        metrics=made_by("evaluate"),
        baselines=made_by("score_baselines"),
        quality=made_by("check_quality"),
        quality_figure=made_by("check_quality", "figure"),
        figures=made_by("map_cortex"),
        model=made_by("export_model"),
        decoded=made_by("decode"),
        generated=made_by("generate", part=parts),
        clips=made_by("cut_clips", stimulus=test_stimuli),
        labels=made_by("label_clips", stimulus=test_stimuli),
    output:
        out=report("results/{variant}{subject}/report.html", category="{variant}{subject}"),
    log:
        "logs/report/{variant}{subject}.log",
    conda:
        LIGHT
    resources:
        **needs("report"),
    params:
        **job("report"),
    shell:
        STAGE


rule summarise:
    """Tabulate every fold, as the paper's Table 1 does."""
    input:
        results=made_by("evaluate", variant="", subject=all_tested),
        baselines=made_by("score_baselines", variant="", subject=all_tested),
    output:
        out=report("results/summary.tsv", category="Tables"),
    log:
        "logs/summarise.log",
    localrule: True
    conda:
        LIGHT
    resources:
        **needs("summarise"),
    params:
        **job("summarise", lambda wildcards: {"variants": [""] * len(all_tested(wildcards))}),
    shell:
        STAGE


rule compare_variants:
    """Tabulate an experiment's variants beside the main model."""
    input:
        results=compared_results,
    output:
        out=report("results/{experiment}.tsv", category="Tables"),
    log:
        "logs/compare_variants/{experiment}.log",
    wildcard_constraints:
        experiment="|".join(map(re.escape, ["ablations", *EXPERIMENTS])),
    localrule: True
    conda:
        LIGHT
    resources:
        **needs("compare_variants"),
    params:
        **job(
            "compare_variants",
            lambda wildcards: {"variants": [name for name, _ in compared(wildcards)]},
        ),
    shell:
        STAGE
