"""Starting the ViT from the fMRI-PTE encoder (paper A.7)."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vcflow_core.errors import UserError, reading
from vcflow_core.model.brain import Vit
from vcflow_core.support.progress import log


class _Skipped:
    """Stands in for any object in the file that is not a tensor, so that none of its code runs."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def _read(path: Path) -> dict[str, Tensor]:
    failures = KeyError, TypeError, AttributeError, RuntimeError
    with reading(
        path, "an fMRI-PTE checkpoint", pickle.UnpicklingError, zipfile.BadZipFile, *failures
    ):
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        stand_ins: list[Any] = [(type("Skipped", (_Skipped,), {}), name) for name in foreign]
        with torch.serialization.safe_globals(stand_ins):
            state = torch.load(path, "cpu", weights_only=True, mmap=True)["model"]
        names = {name: name.removeprefix("module.") for name in state}
    prefix = "transformer."
    return {
        new.removeprefix(prefix): state[old] for old, new in names.items() if new.startswith(prefix)
    }


def start_from_pte(vit: Vit, path: Path) -> None:
    theirs, ours = _read(path), vit.state_dict()
    positions = theirs.pop("pos_embed", torch.empty(0))
    found = {name.replace("patch_embed.proj.", "patch_embed."): t for name, t in theirs.items()}
    if "patch_embed.weight" in found:
        found["patch_embed.weight"] = found["patch_embed.weight"].flatten(1)
    # Ours keeps only the patches that hold cortex, and has the class token's position folded in.
    if positions.shape == (1, 1 + vit.patches.grid**2, *vit.cls_token.shape[2:]):
        found["pos_embed"] = positions[0, 1:][vit.patches.kept]
        if "cls_token" in found:
            found["cls_token"] = found["cls_token"] + positions[:, :1]

    wanted = [name for name in ours if not name.startswith("patches.")]
    misfits = [n for n in wanted if n not in found or found[n].shape != ours[n].shape]
    misfits += [n for n in found if n.startswith("blocks.") and n not in ours]
    if misfits:
        raise UserError(
            f"{path}: does not fit encoder.vit: {len(misfits)} tensors are missing, extra or of "
            f"another shape, such as {misfits[0]}. Use the `paper` sizes, or set "
            "encoder.vit.start_from to null."
        )
    vit.load_state_dict({name: found[name] for name in wanted}, strict=False)
    log.info(
        "loaded %d tensors (%.1f M values) from %s; left out %d, its reconstruction decoder's",
        len(wanted),
        sum(ours[name].numel() for name in wanted) / 1e6,
        path.name,
        len(found) - len(wanted),
    )
