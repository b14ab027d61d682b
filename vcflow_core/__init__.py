"""VCFlow: video from the fMRI of an unseen person. The public module is `vcflow_core.api`."""
