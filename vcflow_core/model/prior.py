"""The diffusion prior (paper A.2): from semantic tokens to CLIP tokens."""

import torch
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.model.layers import learned, transformer


class Prior(nn.Module):
    start: Tensor
    signal: Tensor

    def __init__(self, sizes: settings.EncoderSettings, tokens: int, clip_width: int) -> None:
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
        self.register_buffer("signal", self.scheduler.alphas_cumprod.clone(), persistent=False)
        self.read = nn.Linear(clip_width, sizes.width)
        self.time = learned(sizes.prior.timesteps, 1, sizes.width)
        self.position = learned(tokens, sizes.width)
        self.blocks = transformer(sizes.width, sizes.heads, sizes.prior.depth)
        self.write = nn.Sequential(nn.LayerNorm(sizes.width), nn.Linear(sizes.width, clip_width))
        # Every clip is sampled from this noise, so that its result depends on its scan alone.
        self.register_buffer("start", torch.randn(tokens, clip_width))

    def forward(self, noisy: Tensor, step: Tensor, semantic: Tensor) -> Tensor:
        """The clean tokens (n, L, C) that it sees in noisy ones."""
        # Scale the noisy input by its signal share, or pure noise would swamp the condition.
        signal = self.signal[step].reshape(-1, 1, 1)
        tokens = semantic + signal * self.read(noisy) + self.time[step] + self.position
        clean: Tensor = self.write(self.blocks(tokens))
        return clean

    def corrupt(self, clean: Tensor) -> dict[str, Tensor]:
        """True tokens (S, B, L, C) noised to random steps, and which samples are `conditioned`."""
        samples = clean.shape[:2]
        step = torch.randint(self.settings.timesteps, samples, device=clean.device)
        noise = torch.randn(clean.shape, device=clean.device)
        noisy = self.scheduler.add_noise(clean.flatten(0, 1), noise.flatten(0, 1), step.flatten())
        dropout = self.settings.condition_dropout if self.training else 0
        conditioned = torch.rand(*samples, 1, 1, device=clean.device) >= dropout
        return {"noisy": noisy.unflatten(0, samples), "step": step, "conditioned": conditioned}

    def sample(self, semantic: Tensor) -> Tensor:
        tokens = self.start.expand(len(semantic), -1, -1)
        for step in self.scheduler.timesteps:
            clean = self(tokens, step, semantic).float()
            tokens = self.scheduler.step(clean, step, tokens).prev_sample
        return clean
