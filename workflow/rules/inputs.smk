rule fetch_weights:
    """Download a pretrained model. These go first, so that a missing one fails in seconds."""
    output:
        out="work/weights/{model}.json",
    log:
        "logs/fetch_weights/{model}.log",
    priority: 2
    localrule: True
    conda:
        LIGHT
    threads: ALL_CORES
    resources:
        **needs("fetch_weights"),
    params:
        **job("fetch_weights", lambda wildcards: {"model": MODELS[wildcards.model]}),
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
