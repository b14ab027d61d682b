rule fetch_weights:
    """Download the pretrained models."""
    output:
        out="work/weights.json",
    log:
        "logs/fetch_weights.log",
    localrule: True
    priority: 2
    conda:
        LIGHT
    resources:
        **needs("fetch_weights"),
    params:
        **job("fetch_weights", all_models),
    shell:
        STAGE


if STUDY.is_demo:

    rule simulate:
        """Write the demo: simulated movies and scans, and their run table."""
        output:
            demo_files(),
            table="demo/runs.tsv",
        log:
            "logs/simulate.log",
        conda:
            LIGHT
        resources:
            **needs("simulate"),
        params:
            **job("simulate"),
        shell:
            STAGE
