"""The second half of VCFlow: HCAM and HED, from CLIP tokens and the streams to the four tasks."""

import math
from typing import Any

import torch
from timm.layers.mlp import Mlp
from torch import Tensor, nn
from torch.nn import functional

from vcflow_core import settings
from vcflow_core.linear.blend import Blend
from vcflow_core.model import losses
from vcflow_core.model.captioner import Captioner, Language
from vcflow_core.model.encoder import EncoderConfig
from vcflow_core.model.hcam import Hcam
from vcflow_core.model.hed import MapHead, VideoDecoder
from vcflow_core.model.layers import Standardiser, learned
from vcflow_core.model.switches import decoder_losses
from vcflow_core.support.areas import STREAMS
from vcflow_core.support.clips import key_frame

ALIGNED_TO = {"early": "early", "ventral": "last", "dorsal": "frames"}  # paper 3.1.3
CODE_GAIN = 3  # gives the code's tokens the initial scale of the prior's


class DecoderConfig(settings.Section):
    decoder: settings.DecoderSettings
    contrast: settings.Contrast
    scheme: settings.Scheme
    concepts: settings.Concepts
    encoder: EncoderConfig  # of the one whose tokens it reads
    # Of one clip's targets: early and last (L, C), frames (F, E), text (E,),
    # latents (F, 4, h, w) and mask (F, m, m).
    shapes: dict[str, tuple[int, ...]]
    language: Language | None


class DecoderNetwork(nn.Module):
    names: Tensor  # (concepts, E), CLIP's embedding of each concept's name
    projection: Tensor  # (C, E), from CLIP's class token to its pooled embedding
    signal_share: Tensor  # for averaging repeats; see fmri.averaging

    def __init__(self, config: DecoderConfig, streams: dict[str, Tensor]) -> None:
        super().__init__()
        sizes, shapes = config.decoder, config.shapes
        before = config.encoder.encoder
        width, heads = before.width, before.heads
        tokens, clip_width = shapes["last"]
        frames, text_width = shapes["frames"]
        self.config = config
        self.tasks = decoder_losses(sizes)
        self.loss_weights = {"motion": 1.0} | self.tasks  # every ablation must end in frames
        self.standard: Any = nn.ModuleDict(
            {name: Standardiser(*shape) for name, shape in shapes.items() if name != "mask"}
        )
        self.register_buffer("names", torch.zeros(len(config.concepts.names), text_width))
        self.register_buffer("projection", torch.zeros(clip_width, text_width))
        self.register_buffer("signal_share", torch.ones(()))

        self.linear = config.encoder.linear_path()
        self.read_code = None
        if self.linear and sizes.code_width:
            self.read_code = Mlp(before.linear.rank, sizes.code_width, tokens * width)
        self.blend = self.linear and Blend(before.linear.rank, math.prod(shapes["latents"]))
        self.read = nn.Linear(clip_width, width)
        self.position = learned(tokens, width, std=0.5)
        self.hcam = nn.ModuleDict(
            {name: Hcam(streams[name], sizes.hcam, tokens, width, heads) for name in STREAMS}
            if sizes.hcam.enabled
            else {}
        )
        outputs = {"early": clip_width, "ventral": clip_width, "dorsal": frames * text_width}
        outputs |= {"text": text_width, "concept": len(config.concepts.names)}
        self.heads = nn.ModuleDict(
            {name: nn.Linear(width, size) for name, size in outputs.items() if name in self.tasks}
        )
        self.captioner = config.language and Captioner(config.language, sizes.captions, width)
        channels = sizes.hed.channels
        _, depth, side, _ = shapes["latents"]
        self.video = VideoDecoder(width, heads, text_width, frames, channels, side)
        self.blur_head = MapHead(channels, depth, side)
        self.mask_head = MapHead(channels, 1, shapes["mask"][-1]) if "mask" in self.tasks else None

    def features(
        self, bold: Tensor, tokens: Tensor, shown: Tensor | None = None
    ) -> dict[str, Tensor]:
        """F_early, F_ventral and F_dorsal (n, L, W), from (n, V) and the encoder's (n, L, C)."""
        brain = self.read(tokens)
        if shown is not None:
            brain = torch.cat([brain[:, :1], brain[:, 1:] * shown], dim=1)
        brain = brain + self.position
        if self.linear and self.read_code:
            brain = brain + CODE_GAIN * self.read_code(self.linear(bold)).reshape(brain.shape)
        return {name: self.hcam[name](brain, bold) if self.hcam else brain for name in STREAMS}

    def _in_clip_space(self, stream: str, features: Tensor) -> Tensor:
        # Dorsal gives one embedding for each frame; the others one for each token.
        aligned: Tensor = self.heads[stream](features.mean(1) if stream == "dorsal" else features)
        return aligned

    def explicit(self, features: dict[str, Tensor]) -> dict[str, Tensor]:
        """HED: `motion`, and those of `text`, `concept` and `mask` that are on."""
        ventral = features["ventral"].mean(dim=1)
        found = {n: self.heads[n](ventral) for n in ("text", "concept") if n in self.heads}
        name = caption = ventral.new_zeros(len(ventral), self.names.shape[1])
        if "concept" in found:
            key_object = found["concept"][:, : len(self.config.concepts.foreground)].argmax(dim=1)
            name = (self.names - self.names.mean(dim=0))[key_object] * self.names.shape[1] ** 0.5
        text = torch.stack([name, found.get("text", caption).detach()], dim=1)

        if self.mask_head:
            found["mask"] = self.mask_head(self.video(features["early"], text))[:, :, 0]
        dorsal = features["dorsal"] if "motion" in self.tasks else features["dorsal"].detach()
        return found | {"motion": self.blur_head(self.video(dorsal, text))}

    def predict(self, bold: Tensor, tokens: Tensor) -> dict[str, Tensor]:
        """All that is known about each clip but its caption, which is written from `ventral`."""
        features = self.features(bold, tokens)
        found = self.explicit(features)
        if self.linear and self.blend:
            found["motion"] = self.blend(found["motion"], self.linear(bold))
        aligned = "ventral" in self.tasks
        found |= {
            "ventral": features["ventral"].mean(dim=1),
            "latents": self.standard["latents"].undo(found.pop("motion")),
            "embedding": self._in_clip_space("ventral", features["ventral"]) if aligned else tokens,
            "image": self._frame_embeddings(tokens, features["dorsal"]),
        }
        if "mask" in found:
            found["mask"] = found["mask"].sigmoid()
        if "concept" in found:
            found["probabilities"] = found.pop("concept").softmax(dim=1)
        found.pop("text", None)
        return found

    def _frame_embeddings(self, tokens: Tensor, dorsal: Tensor) -> Tensor:
        """For unCLIP (n, F, E): the prior's for the key frame, moved as the dorsal ones move."""
        frames = self.config.shapes["frames"][0]
        key = (self.standard["last"].undo(tokens)[:, 0] @ self.projection)[:, None]
        if "dorsal" not in self.tasks:
            return key.repeat(1, frames, 1)
        aligned = self._in_clip_space("dorsal", dorsal)
        # A contrastive loss leaves the length free; standardised targets have a unit mean square.
        aligned = functional.rms_norm(aligned.float(), aligned.shape[1:]).unflatten(1, (frames, -1))
        each = self.standard["frames"].undo(aligned)
        return key + each - each[:, [key_frame(frames)]]

    def prepare(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Each sample's inputs (S, B, ...), from `bold`, the encoder's `tokens` and `mixing`."""
        inputs = {name: batch[name] for name in ("bold", "tokens")}
        inputs |= {f"mixed_{name}": losses.mix(batch["mixing"], inputs[name]) for name in inputs}
        subjects, clips, _ = batch["bold"].shape
        # The encoder overfits its training clips. Dropping its patch tokens from some samples
        # stops the streams from relying on them.
        dropout = self.config.decoder.hcam.patch_dropout if self.training and self.hcam else 0
        inputs["shown"] = torch.rand(subjects, clips, 1, 1, device=self.names.device) >= dropout
        share = self.config.decoder.captions.batches if self.training else 1
        if self.captioner and (share == 1 or torch.rand((), device="cpu") < share):
            inputs["words"] = batch["words"].expand(subjects, -1, -1)
            if some := self.config.decoder.captions.samples:
                # Batches are shuffled, so their first samples are a fair draw.
                inputs["captioned"] = torch.arange(subjects * clips).reshape(subjects, clips) < some
        return inputs

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Outputs (n, ...) for any of the prepared samples (n, ...)."""
        aligned = [name for name in STREAMS if name in self.tasks]
        count = len(inputs["bold"])
        # The alignments take the mixed samples, which go through in one pass with the plain ones.
        kinds = ("", "mixed_") if aligned and self.config.contrast.mixed_share else ("",)
        bold, tokens = (torch.cat([inputs[k + name] for k in kinds]) for name in ("bold", "tokens"))
        both = self.features(bold, tokens, inputs["shown"].repeat(len(kinds), 1, 1))
        features = {name: each[:count] for name, each in both.items()}
        outputs = self.explicit(features)
        if self.captioner and "words" in inputs:
            some = inputs.get("captioned", slice(None))
            ventral, words = features["ventral"].mean(dim=1)[some], inputs["words"][some]
            outputs["caption"] = ventral.new_zeros(len(inputs["words"]), dtype=torch.float)
            if len(words):
                outputs["caption"][some] = losses.caption(self.captioner(ventral, words), words)
        return outputs | {name: self._in_clip_space(name, both[name][-count:]) for name in aligned}

    def losses(self, outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """HCAM's alignments and those of Eq. 8, from outputs (S, B, ...) and targets (B, ...)."""
        true = {name: standard(batch[name]) for name, standard in self.standard.items()}
        mixing, temperature = batch["mixing"], self.config.contrast.temperature
        found = {
            stream: losses.bimixco(outputs[stream], true[target], mixing, temperature)
            for stream, target in ALIGNED_TO.items()
            if stream in outputs
        }
        if "text" in outputs:
            found["text"] = (outputs["text"] - true["text"]).square().mean()
        if "caption" in outputs:
            each = outputs["caption"].flatten()
            found["caption"] = each[: self.config.decoder.captions.samples].mean()
        if "concept" in outputs:
            found["concept"] = losses.concept(outputs["concept"], batch["concepts"])
        if "mask" in outputs:
            found["mask"] = losses.mask(outputs["mask"], batch["mask"])
        return found | {"motion": losses.motion(outputs["motion"], true["latents"])}

    def loss_weights_at(
        self, epoch: int, batch: int, batches: int, epochs: int
    ) -> dict[str, float]:
        weights = dict(self.loss_weights)
        for task, start in losses.PERIOD_STARTS.items():
            if self.config.decoder.hed.progressive and task in self.tasks:
                weights[task] *= losses.progressive_weight(
                    epoch, batch, batches, start * epochs, losses.PERIOD * epochs
                )
        return weights
