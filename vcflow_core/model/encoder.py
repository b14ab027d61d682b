"""The first half of VCFlow: Brain Model, SARA and prior, from vertices to CLIP tokens."""

from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.linear.path import LinearPath
from vcflow_core.model import losses
from vcflow_core.model.brain import BrainModel, FlatPatches
from vcflow_core.model.layers import Standardiser
from vcflow_core.model.prior import Prior
from vcflow_core.model.sara import Sara
from vcflow_core.model.switches import encoder_losses


class EncoderConfig(settings.Section):
    encoder: settings.EncoderSettings
    contrast: settings.Contrast
    lags: int  # K
    vertices: int  # V
    tokens: int  # L
    clip_width: int  # C
    subjects: list[str]  # those trained on, in the order of the subject classifier

    def linear_path(self) -> LinearPath | None:
        linear = self.encoder.linear
        return LinearPath(self.lags, self.vertices, linear.rank) if linear.enabled else None


class EncoderNetwork(nn.Module):
    def __init__(self, config: EncoderConfig, patches: FlatPatches) -> None:
        super().__init__()
        sizes, width = config.encoder, config.encoder.width
        self.config = config
        self.loss_weights = encoder_losses(sizes)
        self.standard = nn.ModuleDict({"last": Standardiser(config.tokens, config.clip_width)})
        self.linear = config.linear_path()
        self.brain = BrainModel(patches, sizes, config.tokens)
        self.sara = Sara(sizes, config.vertices) if sizes.sara.enabled else None
        self.prior = (
            Prior(sizes, config.tokens, config.clip_width) if "prior" in self.loss_weights else None
        )
        if "align" in self.loss_weights:
            self.to_clip = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, config.clip_width))
        if "subject" in self.loss_weights:
            self.identify = nn.Linear(width, len(config.subjects))

    def weigh(self, windows: Tensor) -> Tensor:
        """The responses (..., V) that the model reads, from those at each lag (..., K, V)."""
        if self.linear:
            return (self.linear.window[:, None] * windows).sum(dim=-2)
        return windows[..., self.config.lags // 2, :]

    def tokens(self, bold: Tensor) -> tuple[Tensor, Tensor]:
        """Semantic and subject tokens, from (n, V)."""
        brain = self.brain(self.linear.denoise(bold) if self.linear else bold)
        return self.sara(brain, bold) if self.sara else (brain, brain[:, :0])

    def predict(self, bold: Tensor) -> Tensor:
        """F_brain, standardised CLIP tokens (n, L, C), from (n, V)."""
        semantic, _ = self.tokens(bold)
        return self.prior.sample(semantic) if self.prior else self.to_clip(semantic)

    def prepare(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Each sample's inputs (S, B, ...), from `bold` (S, B, V), `mixing` and `last`."""
        inputs = {"bold": losses.mix(batch["mixing"], batch["bold"])}
        if self.prior:
            clean = losses.mix(batch["mixing"], self.standard["last"](batch["last"])[None])
            clean = clean.expand(len(batch["bold"]), -1, -1, -1)
            inputs |= {"clean": clean, **self.prior.corrupt(clean)}
        return inputs

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Outputs (n, ...) for any of the prepared samples (n, ...)."""
        semantic, personal = self.tokens(inputs["bold"])
        outputs = {"generic": semantic} if "generic" in self.loss_weights else {}
        if "align" in self.loss_weights:
            outputs["align"] = self.to_clip(semantic)
        if "subject" in self.loss_weights:
            outputs["subject"] = self.identify(personal.mean(dim=1))
        if self.prior:
            told = semantic * inputs["conditioned"]
            predicted = self.prior(inputs["noisy"], inputs["step"], told)
            outputs["prior"] = losses.prior(predicted, inputs["clean"])
        return outputs

    def losses(self, outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Those of Eq. 7 and 11, from all the outputs (S, B, ...)."""
        found, temperature = {}, self.config.contrast.temperature
        if "align" in outputs:
            clip = self.standard["last"](batch["last"])
            found["align"] = losses.bimixco(outputs["align"], clip, batch["mixing"], temperature)
        if "subject" in outputs:
            found["subject"] = losses.subject(outputs["subject"], batch["subject"])
        if "generic" in outputs and len(outputs["generic"]) > 1:
            found["generic"] = losses.generic(outputs["generic"], temperature)
        if "prior" in outputs:
            found["prior"] = outputs["prior"].mean()
        return found

    def loss_weights_at(
        self, epoch: int, batch: int, batches: int, epochs: int
    ) -> dict[str, float]:
        return self.loss_weights
