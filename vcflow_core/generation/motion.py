"""AnimateDiff's motion modules, normalised as in the code that trained them.

That code applies a module's GroupNorm to each frame. diffusers pools it over the whole clip.
"""

from diffusers.models.unets.unet_motion_model import AnimateDiffTransformer3D
from torch import Tensor, nn


class FrameNorm(nn.Module):
    def __init__(self, norm: nn.Module) -> None:
        super().__init__()
        self.norm = norm

    def forward(self, video: Tensor) -> Tensor:
        """(B, channels, frames, h, w)."""
        frames = video.transpose(1, 2)
        normalised: Tensor = self.norm(frames.flatten(0, 1))
        return normalised.reshape(frames.shape).transpose(1, 2)


def normalise_by_frame(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, AnimateDiffTransformer3D):
            module.norm = FrameNorm(module.norm)
