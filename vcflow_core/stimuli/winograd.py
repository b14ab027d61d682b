"""3 x 3 convolutions in a quarter of the multiplications (Lavin and Gray 2016, F(4 x 4, 3 x 3)).

They are most of the VAE's work, and torch computes them directly on a CPU.
"""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

FEWEST_CHANNELS = 64  # with fewer, the transforms cost more than they save


def _on_both_axes(rows: list[list[float]]) -> Tensor:
    return torch.kron(*[torch.tensor(rows, dtype=torch.float32)] * 2)


TILE = _on_both_axes(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
KERNEL = (
    _on_both_axes([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24**2
)
OUTPUT = _on_both_axes(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


class Winograd(nn.Module):
    """Stands in for a frozen float32 convolution that keeps the picture's size."""

    def __init__(self, direct: nn.Conv2d) -> None:
        super().__init__()
        assert direct.bias is not None
        self.weight, self.bias = direct.weight, direct.bias

    @cached_property
    def kernels(self) -> Tensor:
        """(36, in, out). Made on first use, since a job needs only one half of the VAE."""
        return torch.tensordot(KERNEL, self.weight.permute(2, 3, 1, 0).flatten(0, 1), dims=1)

    def forward(self, maps: Tensor) -> Tensor:
        count, channels, height, width = maps.shape
        padded = functional.pad(maps, (1, 1 + -width % 4, 1, 1 + -height % 4))
        tiles = padded.unfold(2, 6, 4).unfold(3, 6, 4).permute(4, 5, 0, 2, 3, 1)
        rows, columns = tiles.shape[3:5]
        products = (TILE @ tiles.reshape(36, -1)).view(36, -1, channels) @ self.kernels
        blocks = (OUTPUT @ products.view(36, -1)).view(4, 4, count, rows, columns, -1)
        joined = blocks.permute(2, 3, 0, 4, 1, 5).reshape(count, 4 * rows, 4 * columns, -1)
        return (joined[:, :height, :width] + self.bias).permute(0, 3, 1, 2)


def use_winograd(vae: nn.Module) -> None:
    for name, layer in list(vae.named_modules()):
        if (
            isinstance(layer, nn.Conv2d)
            and (layer.kernel_size, layer.stride, layer.padding) == ((3, 3), (1, 1), (1, 1))
            and min(layer.in_channels, layer.out_channels) >= FEWEST_CHANNELS
        ):
            vae.set_submodule(name, Winograd(layer))
