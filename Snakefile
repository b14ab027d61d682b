# VCFlow: `snakemake --cores 8 results/sub1/metrics.json` trains without sub1 and decodes sub1.

from snakemake.utils import min_version

min_version("9.0")


include: "workflow/rules/common.smk"
include: "workflow/rules/choices.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/fmri.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/decoding.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/reporting.smk"


rule all:
    default_target: True
    input:
        "results/summary.tsv",
        made_by("report", variant="", subject=all_tested),


rule ablations:
    input:
        "results/ablations.tsv",
        expand(
            "results/{name}.tsv", name=[n for n, e in EXPERIMENTS.items() if not e.every_subject]
        ),


onstart:
    STUDY.mark_folder()
    if workflow.local_exec:
        # Under its limit of 100 jobs a second, Snakemake plans anew once a second for every job
        # that has ever finished, which soon takes a good part of a core.
        workflow.scheduler.job_rate_limiter = None


onerror:
    print("", *failures(Path("logs"), STARTED), sep="\n", file=sys.stderr)
