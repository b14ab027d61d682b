"""What a result was made with."""

import platform
from importlib.metadata import PackageNotFoundError, version

PACKAGES = (
    *("vcflow", "torch", "transformers", "diffusers", "open_clip_torch", "timm", "accelerate"),
    *("numpy", "nibabel", "av", "tensorstore", "snakemake"),
)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in PACKAGES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:  # a job's conda environment has neither VCFlow nor Snakemake
            continue
    return found
