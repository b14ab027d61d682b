"""One module for each Snakemake rule, each with a `run` function."""
