rule align_surface:
    """Read a subject's scans onto the visual vertices of fs_LR 32k."""
    input:
        made_here("bold"),
    output:
        out="work/fmri/{subject}/{split}/aligned.json",
    log:
        "logs/align_surface/{subject}/{split}.log",
    conda:
        LIGHT
    resources:
        **needs("align_surface", scan_files),
    params:
        **job("align_surface", scans),
    shell:
        STAGE


rule extract_rois:
    """Keep the areas of the ROI scheme."""
    input:
        aligned=made_by("align_surface"),
    output:
        out="work/fmri/{subject}/{split}/rois-{key}.json",
    log:
        "logs/extract_rois/{subject}/{split}-{key}.log",
    conda:
        LIGHT
    resources:
        **needs("extract_rois", scan_files),
    params:
        **job("extract_rois"),
    shell:
        STAGE


rule zscore:
    """Detrend and z-score each vertex in each run."""
    input:
        rois=made_by("extract_rois"),
    output:
        out="work/fmri/{subject}/{split}/zscored-{key}.json",
    log:
        "logs/zscore/{subject}/{split}-{key}.log",
    conda:
        LIGHT
    resources:
        **needs("zscore", scan_files),
    params:
        **job("zscore", confounds),
    shell:
        STAGE


rule shift_hrf:
    """Pair each clip with the volumes that follow it by the lag."""
    input:
        made_here("stimulus", "events"),
        zscored=made_by("zscore"),
    output:
        out=directory("work/fmri/{subject}/{split}/samples-{key}.zarr"),
    log:
        "logs/shift_hrf/{subject}/{split}-{key}.log",
    conda:
        LIGHT
    resources:
        **needs("shift_hrf", scan_files),
    params:
        **job("shift_hrf", showings),
    shell:
        STAGE


rule check_quality:
    """Compare a subject's runs with their repeats and with other people's."""
    input:
        zscored=made_by("zscore", split=splits),
        samples=made_by("shift_hrf", split=splits),
        others=plainly(others_samples),
    output:
        out="results/{variant}{subject}/quality.json",
        figure=report("results/{variant}{subject}/quality.png", category="{variant}{subject}"),
    log:
        "logs/check_quality/{variant}{subject}.log",
    priority: 1
    conda:
        LIGHT
    resources:
        **needs("check_quality"),
    params:
        **job("check_quality", simulated_scans),
    shell:
        STAGE
