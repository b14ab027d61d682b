"""CIFTI, GIFTI, MGH, NIfTI and HDF5 files, read onto the visual vertices."""
