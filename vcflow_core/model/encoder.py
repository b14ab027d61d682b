"""The first half of VCFlow: Brain Model, SARA and prior, from vertices to CLIP tokens."""

from torch import Tensor, nn

from vcflow_core import settings
from vcflow_core.model import losses
from vcflow_core.model.brain import BrainModel, FlatPatches
from vcflow_core.model.layers import Standardiser
from vcflow_core.model.prior import Prior
from vcflow_core.model.sara import Sara


class EncoderConfig(settings.Section):
    encoder: settings.Encoder
    contrast: settings.Contrast
    tokens: int  # L
    clip_width: int  # C
    subjects: list[str]  # those trained on, in the order of the subject classifier


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig, patches: FlatPatches) -> None:
        super().__init__()
        sizes, width = config.encoder, config.encoder.width
        self.config, self.weights = config, sizes.weights
        self.standard = nn.ModuleDict({"last": Standardiser(config.tokens, config.clip_width)})
        self.brain = BrainModel(patches, sizes, config.tokens)
        self.sara = Sara(sizes) if sizes.sara.enabled else None
        self.prior = (
            Prior(sizes, config.tokens, config.clip_width) if "prior" in self.weights else None
        )
        if "align" in self.weights:
            self.to_clip = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, config.clip_width))
        if "subject" in self.weights:
            self.identify = nn.Linear(width, len(config.subjects))

    def _tokens(self, bold: Tensor) -> tuple[Tensor, Tensor]:
        brain = self.brain(bold)
        return self.sara(brain) if self.sara else (brain, brain[:, :0])

    def predict(self, bold: Tensor) -> Tensor:
        """F_brain, standardised CLIP tokens (n, L, C), from (n, V)."""
        semantic, _ = self._tokens(bold)
        return self.prior.sample(semantic) if self.prior else self.to_clip(semantic)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The losses of Eq. 7 and 11.

        The batch has `bold` (S, B, V), `subject` (S,), `mixing` (B, B) and `last` (B, L, C).
        """
        mixing, temperature = batch["mixing"], self.config.contrast.temperature
        bold, clip = losses.mix(mixing, batch["bold"]), self.standard["last"](batch["last"])
        semantic, personal = (
            t.unflatten(0, bold.shape[:2]) for t in self._tokens(bold.flatten(0, 1))
        )
        found = {}
        if "align" in self.weights:
            found["align"] = losses.bimixco(self.to_clip(semantic), clip, mixing, temperature)
        if "subject" in self.weights:
            found["subject"] = losses.subject(self.identify(personal.mean(dim=2)), batch["subject"])
        if "generic" in self.weights and len(bold) > 1:
            found["generic"] = losses.generic(semantic, temperature)
        if self.prior:
            clean = losses.mix(mixing, clip[None]).repeat(len(bold), 1, 1, 1).flatten(0, 1).float()
            found["prior"] = losses.prior(self.prior(semantic.flatten(0, 1), clean), clean)
        return found

    def weights_at(self, epoch: int, batch: int, batches: int, epochs: int) -> dict[str, float]:
        return self.weights
