"""The paper's generator (A.6): control image, blurry video and caption into AnimateDiff.

No diffusers pipeline takes both control images and a starting video, or another control image
for each clip of a batch, so the loop is ours.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vcflow_core.errors import UserError
from vcflow_core.generation.attention import fixed_prompts
from vcflow_core.generation.networks import Networks
from vcflow_core.generation.sampler import denoise, noised_start, seeded_noise, with_unconditional
from vcflow_core.settings import Diffusion
from vcflow_core.stimuli.pixels import resize, to_frames
from vcflow_core.stimuli.vae import Vae
from vcflow_core.support.clips import frames_on_screen, key_frame

Seeds = Sequence[Sequence[int]]


class DiffusionGenerator:
    def __init__(self, networks: Networks, vae: Vae, wanted: Diffusion, seed: int) -> None:
        self.networks, self.vae, self.wanted, self.seed = networks, vae, wanted, seed
        self.dtype = networks.video_unet.dtype
        self.steps, self.strength, self.guidance = video_schedule(wanted)
        self.no_prompt = self.embed_prompts([wanted.negative_prompt])

    @torch.no_grad()
    def __call__(
        self, predicted: Mapping[str, np.ndarray], captions: Sequence[str], numbers: Sequence[int]
    ) -> np.ndarray:
        """uint8 (B, frames, H, W, 3). A clip's noise depends on its number, not on its batch."""
        device, wanted = self.no_prompt.device, self.wanted
        blurry = torch.as_tensor(predicted["latents"], device=device).float()
        images = torch.as_tensor(predicted["image"], device=device)
        mask = predicted.get("mask")
        prompts = self.embed_prompts(captions)
        frames, size = blurry.shape[1], blurry.shape[-2:]

        key = key_frame(frames)
        chosen = sorted({key, *wanted.control_frames})
        seeds = [(self.seed, n, 1) for n in numbers]
        control = torch.stack([self.unclip(images[:, f], prompts, seeds) for f in chosen], dim=1)
        control = self._emphasised(control, None if mask is None else mask[:, chosen], size)
        places = frames_on_screen(wanted.frames, frames)[chosen].tolist()

        start = _stretched(self._emphasised(blurry, mask, size), wanted.frames)
        noise = seeded_noise([(self.seed, n, 0) for n in numbers], start.shape[1:], start)
        scheduler = self.networks.video_scheduler
        noisy, timesteps = noised_start(scheduler, self.steps, self.strength, start, noise)
        video = self.animate(noisy, timesteps, prompts, images[:, key], control, places)
        return to_frames(torch.stack([self.vae.decode(clip) for clip in video]))

    def embed_prompts(self, captions: Sequence[str]) -> Tensor:
        encoder = self.networks.text_encoder
        length = encoder.config.max_position_embeddings
        tokens = self.networks.tokenizer(
            list(captions), padding="max_length", max_length=length, truncation=True
        )
        hidden: Tensor = encoder(torch.tensor(tokens.input_ids, device=encoder.device))[0]
        return hidden

    def _conditions(
        self, prompts: Tensor, images: Tensor, guidance: float
    ) -> tuple[Tensor, Tensor]:
        """The text and the IP-Adapter's input, as the UNets take them."""
        projection = self.networks.image_unet.encoder_hid_proj.image_projection_layers[0]
        if (expected := projection.image_embeds.in_features) != images.shape[-1]:
            raise UserError(
                f"{self.wanted.image_prompt.file} reads CLIP embeddings of {expected} numbers, "
                f"and this model predicts {images.shape[-1]}. Name the IP-Adapter that belongs "
                "to targets.clip.model."
            )
        images = images[:, None].to(self.dtype)
        text = with_unconditional(prompts, self.no_prompt, guidance)
        return text, with_unconditional(images, torch.zeros_like(images), guidance)

    def unclip(self, images: Tensor, prompts: Tensor, seeds: Seeds) -> Tensor:
        """The latents (B, 4, h, w) of pictures, from CLIP embeddings (B, E)."""
        unet, scheduler = self.networks.image_unet, self.networks.image_scheduler
        text, image = self._conditions(prompts, images, self.wanted.guidance)
        side = self.wanted.image_size // self.vae.shrink
        scheduler.set_timesteps(self.wanted.image_steps)
        noise = seeded_noise(seeds, (unet.config.in_channels, side, side), images)

        def predict_noise(latents: Tensor, step: Tensor) -> Tensor:
            added = {"image_embeds": [image]}
            found: Tensor = unet(latents.to(self.dtype), step, text, added_cond_kwargs=added)[0]
            return found

        with fixed_prompts(unet, text, image):
            return denoise(
                predict_noise, scheduler, noise, scheduler.timesteps, self.wanted.guidance
            )

    def animate(
        self,
        noisy: Tensor,
        timesteps: Tensor,
        prompts: Tensor,
        images: Tensor,
        control: Tensor,
        places: list[int],
    ) -> Tensor:
        """Denoises (B, frames, 4, h, w), with control latents (B, k, 4, h, w) at these frames."""
        networks, guidance = self.networks, self.guidance
        text, image = self._conditions(prompts, images, guidance)
        condition = torch.zeros_like(noisy, dtype=self.dtype)
        given = torch.zeros_like(condition[:, :, :1])
        condition[:, places], given[:, places] = control.to(self.dtype), 1
        condition, given = (
            with_unconditional(each, each, guidance).transpose(1, 2) for each in (condition, given)
        )

        def predict_noise(latents: Tensor, step: Tensor) -> Tensor:
            latents = latents.transpose(1, 2).to(self.dtype)
            down, middle = networks.controlnet(
                latents,
                step,
                text,
                controlnet_cond=condition,
                conditioning_mask=given,
                conditioning_scale=self.wanted.control_scale,
                return_dict=False,
            )
            noise: Tensor = networks.video_unet(
                latents,
                step,
                text,
                added_cond_kwargs={"image_embeds": [image]},
                down_block_additional_residuals=down,
                mid_block_additional_residual=middle,
            )[0]
            return noise.transpose(1, 2)

        with (
            fixed_prompts(networks.controlnet, text),
            fixed_prompts(networks.video_unet, text, image),
        ):
            return denoise(predict_noise, networks.video_scheduler, noisy, timesteps, guidance)

    def _emphasised(self, latents: Tensor, mask: np.ndarray | None, size: Sequence[int]) -> Tensor:
        """Latents (B, F, 4, *size), with all but the key object dimmed.

        Dimming and resizing need pixels; with neither to do, the VAE is skipped.
        """
        if mask is None and latents.shape[-2:] == size:
            return latents
        sides = [side * self.vae.shrink for side in size]
        pixels = torch.stack([resize(self.vae.decode(clip), sides) for clip in latents])
        if mask is not None:
            pixels = pixels * _emphasis(mask, pixels)
        return torch.stack([self.vae.encode(clip) for clip in pixels])


def video_schedule(wanted: Diffusion) -> tuple[int, float, float]:
    """The video's steps, strength and guidance."""
    if wanted.sampler == "ddim":
        return wanted.steps, wanted.strength, wanted.guidance
    strength = wanted.strength if wanted.lightning_strength is None else wanted.lightning_strength
    return wanted.lightning_steps, strength, 1.0


def _emphasis(mask: np.ndarray, video: Tensor) -> Tensor:
    """The key object's binary mask (B, F, m, m), rescaled to [0.5, 1], to multiply pixels by."""
    probability = functional.interpolate(
        torch.as_tensor(mask, device=video.device), video.shape[-2:], mode="bilinear"
    )
    return 0.5 + 0.5 * (probability[:, :, None] > 0.5)


def _stretched(latents: Tensor, frames: int) -> Tensor:
    """(B, F, 4, h, w) interpolated in time to this many frames."""
    size = frames, *latents.shape[-2:]
    return functional.interpolate(latents.transpose(1, 2), size, mode="trilinear").transpose(1, 2)
