localrules:
    fetch_weights,


rule fetch_weights:
    """Download the pretrained models."""
    output:
        out="work/weights.json",
    log:
        "logs/fetch_weights.log",
    conda:
        ENVIRONMENT
    params:
        job=job("fetch_weights", all_models),
        files=files,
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
            ENVIRONMENT
        params:
            job=job("simulate"),
            files=files,
        shell:
            STAGE
