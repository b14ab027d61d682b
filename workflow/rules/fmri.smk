rule align_surface:
    """Read a subject's scans onto the visual vertices of fs_LR 32k."""
    input:
        scan_files,
    output:
        out=directory("work/fmri/{subject}/{split}/aligned.zarr"),
    log:
        "logs/align_surface/{subject}/{split}.log",
    conda:
        ENVIRONMENT
    params:
        job=job("align_surface", scans),
        files=files,
    shell:
        STAGE


rule extract_rois:
    """Keep the areas of the ROI scheme."""
    input:
        aligned=made_by("align_surface"),
    output:
        out=directory("work/fmri/{subject}/{split}/rois-{key}.zarr"),
    log:
        "logs/extract_rois/{subject}/{split}-{key}.log",
    conda:
        ENVIRONMENT
    params:
        job=job("extract_rois"),
        files=files,
    shell:
        STAGE


rule zscore:
    """Detrend and z-score each vertex in each run."""
    input:
        rois=made_by("extract_rois"),
    output:
        out=directory("work/fmri/{subject}/{split}/zscored-{key}.zarr"),
    log:
        "logs/zscore/{subject}/{split}-{key}.log",
    conda:
        ENVIRONMENT
    params:
        job=job("zscore"),
        files=files,
    shell:
        STAGE


rule shift_hrf:
    """Pair each clip with the volumes that follow it by the lag."""
    input:
        showing_files,
        zscored=made_by("zscore"),
    output:
        out=directory("work/fmri/{subject}/{split}/samples-{key}.zarr"),
    log:
        "logs/shift_hrf/{subject}/{split}-{key}.log",
    conda:
        ENVIRONMENT
    params:
        job=job("shift_hrf", showings),
        files=files,
    shell:
        STAGE
