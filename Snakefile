# VCFlow: `snakemake --cores 8 results/sub1/metrics.json` trains without sub1 and decodes sub1.

from snakemake.utils import min_version

min_version("9.0")


include: "workflow/rules/common.smk"
include: "workflow/rules/stages.smk"


rule all:
    """Every fold, its report and the summary. With `folds`, also the model of everyone."""
    default_target: True
    input:
        plainly(lambda wildcards: PIPELINE.default_targets()),


rule ablations:
    """Every variant on the first subject, and the tables of those."""
    input:
        PIPELINE.ablation_targets(),


onstart:
    JOBS = {job: job_of(job) for job in workflow.dag.needrun_jobs() if job.rule.name in STAGES}
    if workflow.local_exec:
        plainly(check_gpu)(JOBS.values())
        # Snakemake's rate limiter starts a repeating timer for every job that has finished.
        workflow.scheduler.job_rate_limiter = None
    if workflow.local_exec and not workflow.deployment_settings.deployment_method:
        modules = {job.stage.module for job in JOBS.values() if job.stage.needs.torch}
        warm_up(modules, workflow.cores)
    mark_origin(PIPELINE.study.simulated)
    for job in JOBS.values():
        if job.stage.module == "export_model":
            keep_model(Path(job.path))
    forced = [job for job in JOBS.values() if {"*", job.stage.name} & set(settle_reruns())]
    forget_dependants(forced, JOBS.values(), PIPELINE.every_result())
    logger.addFilter(Continuation(PIPELINE, JOBS))
    TERMINAL.start(JOBS, Estimates(PIPELINE))


onsuccess:
    TERMINAL.succeed(workflow.dag)


onerror:
    TERMINAL.fail()
