"""The key object as what stands out and moves: found in DINOv2's patches, and named by CLIP."""

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoImageProcessor, AutoModel

from vcflow_core import settings
from vcflow_core.stimuli.clip import Clip
from vcflow_core.stimuli.concepts import KeyObjects, embed_concepts, likeliest
from vcflow_core.stimuli.loading import load_model, load_processor
from vcflow_core.stimuli.pixels import normalise, once_per_picture, pool, resize
from vcflow_core.support.clips import key_frame
from vcflow_core.support.hardware import fast, fast_precision

PATCH_GRID = 12
ALIKE = 0.4  # the least cosine with the key object for a patch to be part of it


class SalientFinder:
    def __init__(self, clip: Clip, wanted: settings.Labels) -> None:
        self.clip, self.mask_size = clip, wanted.mask_size
        self.names = embed_concepts(clip, wanted.concepts)[: len(wanted.concepts.foreground)]
        self.model = fast(load_model(AutoModel, wanted.patch_model))
        self.processor = load_processor(AutoImageProcessor, wanted.patch_model)

    def __call__(self, pixels: Tensor) -> KeyObjects:
        """From clips (B, F, 3, H, W) in [0, 1]."""
        score = key_object_score(self._patches(pixels), _motion(pixels))
        fine = functional.interpolate(score, 4 * self.mask_size, mode="bilinear") > 0
        key = key_frame(pixels.shape[1])
        crops = [_crop(*pair) for pair in zip(pixels[:, key], fine[:, key], strict=True)]
        best, present = likeliest(self.clip.embed_pixels(torch.stack(crops)), self.names)
        return KeyObjects(best, present, functional.avg_pool2d(fine.float(), 4))

    def _patches(self, pixels: Tensor) -> Tensor:
        """Unit features (B, F, grid, grid, D)."""
        side = PATCH_GRID * self.model.config.patch_size

        def look(frames: Tensor) -> list[Tensor]:
            mean, std = self.processor.image_mean, self.processor.image_std
            with fast_precision():
                output = self.model(normalise(resize(frames, (side, side)), mean, std))
            patches = output.last_hidden_state[:, -(PATCH_GRID**2) :].float()
            return [functional.normalize(patches, dim=-1).unflatten(1, (PATCH_GRID, PATCH_GRID))]

        return once_per_picture(look, pixels)[0]


def _motion(pixels: Tensor) -> Tensor:
    """How far each patch is from its mean over the clip, (B, F, grid, grid)."""
    change = (pixels - pixels.mean(dim=1, keepdim=True)).abs().mean(dim=2)
    return pool(change, PATCH_GRID)


def key_object_score(patches: Tensor, motion: Tensor) -> Tensor:
    """Positive on the key object, (B, F, grid, grid).

    Two-means over a clip's patches. The background starts from the picture's border, and the
    object from the patches that are least like that border and move most.
    """

    def likeness(weights: Tensor) -> Tensor:
        centre = functional.normalize(torch.einsum("bfyx,bfyxd->bd", weights, patches), dim=-1)
        return torch.einsum("bd,bfyxd->bfyx", centre, patches)

    border = torch.ones_like(motion)
    border[..., 1:-1, 1:-1] = 0
    background = likeness(border)
    motion = motion / motion.amax(dim=(1, 2, 3), keepdim=True).clamp(min=0.01)
    score = likeness(((1 - background) * (motion + 0.2)) ** 4) - background.clamp(min=ALIKE)
    for _ in range(2):
        score = likeness((score > 0).float()) - likeness((score <= 0).float()).clamp(min=ALIKE)
    return score


def _crop(picture: Tensor, mask: Tensor) -> Tensor:
    """The box around the bulk of a mask, at the picture's size; all of it if the mask is empty."""
    if not mask.any():
        return picture
    side = picture.shape[-1]
    spots = mask.nonzero() * side / len(mask)
    centre, reach = spots.mean(dim=0), 2 * spots.std(dim=0, correction=0) + side / 32
    (top, left), (bottom, right) = (centre - reach).clamp(min=0).int(), (centre + reach).int() + 1
    return resize(picture[None, :, top:bottom, left:right], (side, side))[0]
