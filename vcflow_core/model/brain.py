"""The Brain Model's ViT (paper 3.1.2 and A.7): vertices to tokens, by way of the flat map."""

import torch
from timm.layers.pos_embed_sincos import build_sincos2d_pos_embed
from torch import Tensor, nn
from torch.nn import functional

from vcflow_core import settings
from vcflow_core.model.layers import layer_norm, learned, transformer


class FlatPatches(nn.Module):
    """The flat map as one sparse product, cut into the patches that hold any cortex."""

    kept: Tensor
    columns: Tensor
    weights: Tensor

    def __init__(self, columns: Tensor, weights: Tensor, patch: int) -> None:
        """`columns` and `weights` (256, 256, 3) give each pixel's vertices and their shares."""
        super().__init__()
        self.grid, self.pixels = len(columns) // patch, patch**2

        def by_patch(image: Tensor) -> Tensor:
            tiles = image.reshape(self.grid, patch, self.grid, patch, 3).transpose(1, 2)
            return tiles.reshape(self.grid**2, self.pixels, 3)

        kept = by_patch(weights).flatten(1).any(dim=1).nonzero()[:, 0]
        self.register_buffer("kept", kept)
        self.register_buffer("columns", by_patch(columns)[kept].flatten(0, 1))
        self.register_buffer("weights", by_patch(weights)[kept].flatten(0, 1))

    def forward(self, bold: Tensor) -> Tensor:
        """(n, V) to (n, patches, patch²)."""
        pixels = functional.embedding_bag(
            self.columns, bold.T.float().contiguous(), mode="sum", per_sample_weights=self.weights
        )
        return pixels.T.reshape(len(bold), -1, self.pixels)


class Vit(nn.Module):
    """An MAE-style encoder, with the parameter names of fMRI-PTE's."""

    pos_embed: Tensor

    def __init__(self, patches: FlatPatches, sizes: settings.Vit) -> None:
        super().__init__()
        self.patches = patches
        self.patch_embed = nn.Linear(patches.pixels, sizes.width)
        self.cls_token = learned(1, 1, sizes.width)
        positions = build_sincos2d_pos_embed([patches.grid] * 2, sizes.width)
        self.register_buffer("pos_embed", positions[patches.kept])
        self.blocks = transformer(sizes.width, sizes.heads, sizes.depth)
        self.norm = layer_norm(sizes.width)

    def forward(self, bold: Tensor) -> Tensor:
        tokens = self.patch_embed(self.patches(bold)) + self.pos_embed
        tokens = torch.cat([self.cls_token.expand(len(tokens), -1, -1), tokens], dim=1)
        encoded: Tensor = self.norm(self.blocks(tokens))
        return encoded


class BrainModel(nn.Module):
    """E_brain (n, L, W) from (n, V): the ViT's tokens, mixed down to CLIP's count."""

    def __init__(self, patches: FlatPatches, sizes: settings.EncoderSettings, tokens: int) -> None:
        super().__init__()
        self.vit = Vit(patches, sizes.vit)
        self.mix_tokens = nn.Linear(1 + len(patches.kept), tokens)
        self.project = nn.Linear(sizes.vit.width, sizes.width)

    def forward(self, bold: Tensor) -> Tensor:
        tokens: Tensor = self.project(self.mix_tokens(self.vit(bold).mT).mT)
        return tokens
