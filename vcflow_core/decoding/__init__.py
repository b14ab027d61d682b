"""A new person's scans and a model folder: no stimulus, run table or training."""
