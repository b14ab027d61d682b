# A rule for each stage of vcflow_core/wiring/table, which has its settings and its inputs.

STAGE = (
    "printf '%s' {params.job:q}"
    ' | PYTHONPATH="$VCFLOW_PACKAGE${{PYTHONPATH:+:$PYTHONPATH}}"'
    " python -P -m vcflow_core.stages"
) + (" > {log:q} 2>&1" if TERMINAL.calm else " 2>&1 | tee {log:q} >&2")
ALL_CORES = 4096  # Snakemake caps this at --cores


wildcard_constraints:
    **PIPELINE.wildcards,


for stage in STAGES.values():

    rule:
        name:
            stage.name
        input:
            inputs_of(stage),
        output:
            **outputs_of(stage),
        log:
            log_of(stage),
        priority: PRIORITIES.get(stage.name, 0)
        localrule: stage.needs.local
        conda:
            f"../../envs/{'torch' if stage.needs.torch else 'light'}.yaml"
        threads: ALL_CORES if stage.needs.torch or stage.name == "fetch_weights" else 1
        resources:
            **resources_of(stage),
        params:
            job=order_of(stage),
        shell:
            STAGE

    workflow.get_rule(stage.name).docstring = stage.describe.__doc__
