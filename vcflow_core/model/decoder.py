"""The second half of VCFlow: HCAM and HED, from CLIP tokens and the streams to the four tasks."""

import torch
from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.model import losses
from vcflow_core.model.captioner import Captioner, Language
from vcflow_core.model.hcam import Hcam
from vcflow_core.model.hed import MapHead, VideoDecoder
from vcflow_core.model.layers import Standardiser, learned
from vcflow_core.settings import STREAMS

ALIGNED_TO = {"early": "early", "ventral": "last", "dorsal": "frames"}  # paper 3.1.3


class DecoderConfig(settings.Section):
    decoder: settings.Decoder
    contrast: settings.Contrast
    scheme: settings.Scheme
    concepts: settings.Concepts
    width: int
    heads: int
    # Of one clip: early and last (L, C), frames (F, E), text (E,), latents (F, 4, h, w), mask (F, m, m)
    shapes: dict[str, tuple[int, ...]]
    language: Language | None


class Decoder(nn.Module):
    names: Tensor  # (K, E), CLIP's embedding of each concept's name
    projection: Tensor  # (C, E), from CLIP's class token to its pooled embedding
    signal_share: Tensor  # for averaging repeats; see fmri.timing.average

    def __init__(self, config: DecoderConfig, streams: dict[str, Tensor]) -> None:
        super().__init__()
        sizes, shapes, width, heads = config.decoder, config.shapes, config.width, config.heads
        (tokens, clip_width), (frames, text_width) = shapes["last"], shapes["frames"]
        self.config, self.tasks = config, sizes.weights
        self.weights = {"motion": 1.0} | self.tasks  # every ablation must end in frames
        self.standard = nn.ModuleDict(
            {name: Standardiser(*shape) for name, shape in shapes.items() if name != "mask"}
        )
        self.register_buffer("names", torch.zeros(len(config.concepts.names), text_width))
        self.register_buffer("projection", torch.zeros(clip_width, text_width))
        self.register_buffer("signal_share", torch.ones(()))

        self.read = nn.Linear(clip_width, width)
        self.position = learned(tokens, width, std=0.5)
        self.hcam = nn.ModuleDict(
            {name: Hcam(streams[name], sizes.hcam, tokens, width, heads) for name in STREAMS}
            if sizes.hcam.enabled
            else {}
        )
        outputs = {"early": clip_width, "ventral": clip_width, "dorsal": frames * text_width}
        outputs |= {"text": text_width, "concept": len(config.concepts.names)}
        used = {*self.tasks, *(["text"] if config.language else [])}
        self.heads = nn.ModuleDict(
            {name: nn.Linear(width, size) for name, size in outputs.items() if name in used}
        )
        self.captioner = config.language and Captioner(config.language, sizes.captions, text_width)
        channels, (_, depth, side, _) = sizes.hed.channels, shapes["latents"]
        self.video = VideoDecoder(width, heads, text_width, frames, channels, side)
        self.blur_head = MapHead(channels, depth, side)
        self.mask_head = MapHead(channels, 1, shapes["mask"][-1]) if "mask" in used else None

    def features(self, bold: Tensor, tokens: Tensor) -> dict[str, Tensor]:
        """F_early, F_ventral and F_dorsal (n, L, W), from (n, V) and the encoder's (n, L, C)."""
        brain = self.read(tokens)
        if self.training and self.hcam:
            # The encoder knows its training clips too well. Hiding its patch tokens from some
            # samples makes the streams learn what they must supply for a new clip.
            hidden = torch.rand_like(brain[:, :1, :1]) < self.config.decoder.hcam.patch_dropout
            brain = torch.cat([brain[:, :1], brain[:, 1:] * ~hidden], dim=1)
        brain = brain + self.position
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
        """All that is known about each clip but its caption, which `captioner` writes from `text`."""
        features = self.features(bold, tokens)
        found = self.explicit(features)
        aligned = "ventral" in self.tasks
        pooled = self.standard["last"].undo(tokens)[:, 0] @ self.projection
        found |= {
            "latents": self.standard["latents"].undo(found.pop("motion")),
            "embedding": self._in_clip_space("ventral", features["ventral"]) if aligned else tokens,
            "image": pooled,
        }
        if "mask" in found:
            found["mask"] = found["mask"].sigmoid()
        if "concept" in found:
            found["concept"] = found["concept"].softmax(dim=1)
        return found

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """HCAM's three alignments and the losses of Eq. 8.

        The batch has `bold` (S, B, V), the encoder's `tokens` (S, B, L, C), `mixing` (B, B), and
        each target (B, ...).
        """
        return self._alignments(batch) | self._tasks(batch)

    def _alignments(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        streams = [name for name in STREAMS if name in self.tasks]
        if not streams:
            return {}
        mixing, shape = batch["mixing"], batch["bold"].shape[:2]
        mixed = self.features(
            *(losses.mix(mixing, batch[n]).flatten(0, 1) for n in ("bold", "tokens"))
        )
        return {
            name: losses.bimixco(
                self._in_clip_space(name, mixed[name]).unflatten(0, shape),
                self.standard[ALIGNED_TO[name]](batch[ALIGNED_TO[name]]),
                mixing,
                self.config.contrast.temperature,
            )
            for name in streams
        }

    def _tasks(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.features(batch["bold"].flatten(0, 1), batch["tokens"].flatten(0, 1))
        shape = batch["bold"].shape[:2]
        out = {name: value.unflatten(0, shape) for name, value in self.explicit(features).items()}
        found = {"motion": losses.motion(out["motion"], self.standard["latents"](batch["latents"]))}
        if "text" in self.tasks:
            found["text"] = losses.prior(out["text"], self.standard["text"](batch["text"]))
        if "concept" in self.tasks:
            found["concept"] = losses.concept(out["concept"], batch["concepts"])
        if "mask" in self.tasks:
            found["mask"] = losses.mask(out["mask"], batch["mask"])
        if self.captioner:
            # Batches are shuffled, so their first samples are a fair draw.
            some = slice(self.config.decoder.captions.samples)
            text, words = out["text"].flatten(0, 1)[some], batch["words"].repeat(shape[0], 1)[some]
            found["caption"] = losses.caption(self.captioner(text, words), words)
        return found

    def weights_at(self, epoch: int, batch: int, batches: int, epochs: int) -> dict[str, float]:
        weights = dict(self.weights)
        for task, start in losses.PERIOD_STARTS.items():
            if self.config.decoder.hed.progressive and task in self.tasks:
                weights[task] *= losses.progressive_weight(
                    epoch, batch, batches, start * epochs, losses.PERIOD * epochs
                )
        return weights
