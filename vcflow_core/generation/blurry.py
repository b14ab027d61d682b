"""The generator of `small`: the blurry video itself, through the VAE's decoder."""

import numpy as np
import torch

from vcflow_core.stimuli.pixels import to_frames
from vcflow_core.stimuli.vae import Vae


def blurry_videos(vae: Vae, latents: np.ndarray) -> np.ndarray:
    """uint8 (n, F, H, W, 3) from (n, F, 4, h, w). A clip at a time, which a CPU does fastest."""
    return np.stack([to_frames(vae.decode(torch.from_numpy(clip))) for clip in latents])
