"""CIFTI, GIFTI and NIfTI files, read onto the visual vertices."""
