"""VCFlow: `snakemake --cores 8 results/sub1/metrics.json` trains without sub1 and decodes sub1."""

from snakemake.utils import min_version

min_version("9.0")


include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/fmri.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/decoding.smk"
include: "workflow/rules/evaluation.smk"


rule all:
    default_target: True
    input:
        expand("results/{subject}/metrics.json", subject=STUDY.subjects("test")),


onerror:
    print("", *failures(Path("logs"), STARTED), sep="\n", file=sys.stderr)
