"""The diffusion prior (paper A.2): from semantic tokens to CLIP tokens."""

import torch
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.model.layers import learned, transformer


class Prior(nn.Module):
    start: Tensor

    def __init__(self, sizes: settings.Encoder, tokens: int, clip_width: int) -> None:
        super().__init__()
        self.settings = sizes.prior
        with torch.device("cpu"):
            self.scheduler = DDIMScheduler(
                sizes.prior.timesteps,
                beta_schedule="squaredcos_cap_v2",
                prediction_type="sample",
                clip_sample=False,
                timestep_spacing="trailing",
            )
            self.scheduler.set_timesteps(sizes.prior.sampling_steps)
        self.read = nn.Linear(clip_width, sizes.width)
        self.time = learned(sizes.prior.timesteps, 1, sizes.width)
        self.position = learned(tokens, sizes.width)
        self.blocks = transformer(sizes.width, sizes.heads, sizes.prior.depth)
        self.write = nn.Sequential(nn.LayerNorm(sizes.width), nn.Linear(sizes.width, clip_width))
        # Every clip is sampled from this noise, so that its result depends on its scan alone.
        self.register_buffer("start", torch.randn(tokens, clip_width))

    def denoise(self, noisy: Tensor, step: Tensor, semantic: Tensor) -> Tensor:
        """The clean tokens (n, L, C) that it sees in noisy ones."""
        # Weighing the input by its share of signal keeps pure noise from drowning the brain's.
        signal = self.scheduler.alphas_cumprod.to(noisy.device)[step].reshape(-1, 1, 1)
        tokens = semantic + signal * self.read(noisy) + self.time[step] + self.position
        clean: Tensor = self.write(self.blocks(tokens))
        return clean

    def forward(self, semantic: Tensor, clean: Tensor) -> Tensor:
        """A training prediction, from the true tokens noised to a random step."""
        step = torch.randint(self.settings.timesteps, (len(clean),), device=clean.device)
        if self.training and self.settings.condition_dropout:
            draw = torch.rand(len(clean), 1, 1, device=clean.device)
            semantic = semantic * (draw >= self.settings.condition_dropout)
        noisy = self.scheduler.add_noise(clean, torch.randn_like(clean), step)
        return self.denoise(noisy, step, semantic)

    def sample(self, semantic: Tensor) -> Tensor:
        tokens = self.start.expand(len(semantic), -1, -1)
        for step in self.scheduler.timesteps:
            clean = self.denoise(tokens, step, semantic).float()
            tokens = self.scheduler.step(clean, step, tokens).prev_sample
        return clean
