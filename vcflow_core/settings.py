"""The types and limits of the settings. Their defaults and meanings are in config.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from vcflow_core.support.areas import VISUAL_AREAS

Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[list[str], Field(min_length=1)]
Pixels = Annotated[int, Field(ge=16, le=1024, multiple_of=8)]
Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

BASELINES = ("ridge", "nearest", "mean")


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value] if value else []


Paths = Annotated[list[str], BeforeValidator(_as_list)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Scheme(Section):
    early: Names
    ventral: Names
    dorsal: Names

    @model_validator(mode="after")
    def areas_exist(self) -> Self:
        for area in (*self.early, *self.ventral, *self.dorsal):
            if area not in VISUAL_AREAS:
                raise ValueError(f"unknown area {area!r}; choose from {', '.join(VISUAL_AREAS)}")
        return self


class Fmri(Section):
    roi_scheme: str
    schemes: dict[str, Scheme]
    detrend_order: Annotated[int, Field(ge=0, le=20)]
    confounds: list[str]
    lag_seconds: Annotated[float, Field(ge=0, le=30)]
    window: Annotated[int, Field(ge=0, le=10)]
    choose_detrending: bool = False  # as in model folders of format 1

    @model_validator(mode="after")
    def scheme_exists(self) -> Self:
        if self.roi_scheme not in self.schemes:
            raise ValueError(f"roi_scheme must be one of {', '.join(self.schemes)}")
        return self

    @property
    def scheme(self) -> Scheme:
        return self.schemes[self.roi_scheme]


class Frames(Section):
    count: Annotated[int, Field(ge=2, le=60)]
    size: Pixels


class Clip(Section):
    model: str
    early_layer: PositiveInt
    grid: PositiveInt


class Vae(Section):
    model: str
    size: Pixels


class Concepts(Section):
    actors: list[str]
    objects: Names
    backgrounds: Names

    @property
    def foreground(self) -> list[str]:
        return [*self.actors, *self.objects]

    @property
    def names(self) -> list[str]:
        return [*self.foreground, *self.backgrounds]


class Labels(Section):
    mask_size: PositiveInt
    captioner: str | None
    detector: str | None
    segmenter: str
    patch_model: str
    concepts: Concepts


class Targets(Section):
    frames: Frames
    clip: Clip
    vae: Vae
    labels: Labels
    label_table: str | None


class WeightsFile(Section):
    model: str
    file: str


class Transformer(Section):
    width: PositiveInt
    heads: PositiveInt

    @model_validator(mode="after")
    def heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class Vit(Transformer):
    patch: Annotated[Literal[8, 16, 32, 64], BeforeValidator(int)]
    depth: NonNegativeInt
    start_from: WeightsFile | None


class Linear(Section):
    enabled: bool
    components: Annotated[int, Field(ge=1, le=4096)]
    rank: Annotated[int, Field(ge=1, le=1024)]


class Sara(Section):
    enabled: bool
    depth: PositiveInt
    subject_tokens: PositiveInt
    roughness: bool = False  # as in model folders of format 1


class Prior(Section):
    enabled: bool
    depth: PositiveInt
    timesteps: PositiveInt
    sampling_steps: PositiveInt
    condition_dropout: Share

    @model_validator(mode="after")
    def steps_exist(self) -> Self:
        if self.sampling_steps > self.timesteps:
            raise ValueError("sampling_steps cannot exceed timesteps")
        return self


class EncoderLosses(Section):
    align: NonNegativeFloat
    subject: NonNegativeFloat
    generic: NonNegativeFloat
    prior: NonNegativeFloat


class EncoderSettings(Transformer):
    linear: Linear
    vit: Vit
    sara: Sara
    prior: Prior
    losses: EncoderLosses

    @model_validator(mode="after")
    def something_reaches_clip(self) -> Self:
        if not self.losses.align and not (self.prior.enabled and self.losses.prior):
            raise ValueError("with both the align loss and the prior off, nothing learns CLIP")
        return self


class Hcam(Section):
    enabled: bool
    stream_tokens: PositiveInt
    stream_width: PositiveInt
    patch_dropout: Share


class Hed(Section):
    enabled: bool
    progressive: bool
    channels: Annotated[int, Field(gt=0, multiple_of=8)]


class Captions(Section):
    model: str
    prefix_tokens: PositiveInt
    finetune: bool
    samples: PositiveInt | None
    batches: Annotated[float, Field(gt=0, le=1)] = 1


class DecoderLosses(Section):
    early: NonNegativeFloat
    ventral: NonNegativeFloat
    dorsal: NonNegativeFloat
    text: NonNegativeFloat
    caption: NonNegativeFloat
    concept: NonNegativeFloat
    mask: NonNegativeFloat
    motion: NonNegativeFloat


class DecoderSettings(Section):
    code_width: NonNegativeInt
    hcam: Hcam
    hed: Hed
    captions: Captions
    losses: DecoderLosses


class Encoding(Section):
    labels: bool


class Contrast(Section):
    temperature: PositiveFloat
    mixed_share: Share
    beta: PositiveFloat


class Validation(Section):
    share: Annotated[float, Field(gt=0, le=0.5)]
    gap_seconds: NonNegativeFloat


class Schedule(Section):
    epochs: PositiveInt
    clips: Annotated[int, Field(ge=2)]
    subjects: PositiveInt
    showings: PositiveInt | None
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat


class Training(Section):
    subjects: Literal["others", "own"]
    people: PositiveInt | None
    use_pretraining: bool
    cross_fit: bool
    validation: Validation
    pretrain: Schedule
    encoder: Schedule
    decoder: Schedule


class Diffusion(Section):
    base: str
    motion: str
    control: str
    image_prompt: WeightsFile
    lightning: WeightsFile
    sampler: Literal["ddim", "lightning"]
    steps: Annotated[int, Field(ge=1, lt=1000)]
    lightning_steps: PositiveInt
    guidance: Annotated[float, Field(ge=1)]
    strength: Share
    negative_prompt: str
    frames: Annotated[int, Field(ge=2, le=32)]
    image_size: Pixels
    image_steps: Annotated[int, Field(ge=1, lt=1000)]
    image_prompt_scale: NonNegativeFloat
    control_scale: NonNegativeFloat
    control_frames: list[NonNegativeInt]
    # These defaults are for model folders that predate the settings, and keep their videos.
    lora: WeightsFile | None = None
    lora_scale: NonNegativeFloat = 1.0
    motion_norm: Literal["frame", "clip"] = "clip"
    spacing: Literal["leading", "linspace"] = "linspace"
    lightning_strength: Share | None = None


class Generation(Section):
    generator: Literal["blurry", "library", "diffusion"]
    jobs: Annotated[int, Field(ge=1, le=1000)]
    library: Paths = []
    diffusion: Diffusion

    @property
    def chosen(self) -> Diffusion | None:
        return self.diffusion if self.generator == "diffusion" else None


class Evaluation(Section):
    frame_classifier: str
    video_classifier: str | None
    clip: str


class Viewing(Section):
    clips: Annotated[int, Field(ge=1, le=20_000)]
    repeats: Annotated[int, Field(ge=1, le=100)]


class ImageViewing(Section):
    subjects: Annotated[int, Field(ge=0, le=100)]
    images: Annotated[int, Field(ge=4, le=10_000)]


class Demo(Section):
    seed: Seed
    subjects: Annotated[int, Field(ge=2, le=100)]
    train: Viewing
    test: Viewing
    pretrain: ImageViewing
    noise: NonNegativeFloat
    warp_mm: NonNegativeFloat


class Execution(Section):
    micro_batch: PositiveInt | None = None
    compile: bool = False
    checkpoint_minutes: NonNegativeFloat = 10


class Hardware(Execution):
    needs_gpu: bool
    gpus: Annotated[int, Field(ge=0, le=64)]
    processes: Annotated[int, Field(ge=1, le=64)] | None
    generation_batch: PositiveInt
    max_hours: Annotated[float, Field(ge=0.1)]


class Holdout(Section):
    share: Annotated[float, Field(gt=0, le=0.5)]


class Experiment(Section):
    variants: Names
    every_subject: bool = False


class Settings(Section):
    runs: Paths
    preset: str
    seed: Seed
    method: str
    folds: Annotated[int, Field(ge=2)] | None
    holdout: Holdout
    fmri: Fmri
    targets: Targets
    encoder: EncoderSettings
    decoder: DecoderSettings
    encoding: Encoding
    contrast: Contrast
    training: Training
    calibration_minutes: Annotated[float, Field(ge=0, le=120)]
    generation: Generation
    evaluation: Evaluation
    demo: Demo
    hardware: Hardware
    variants: dict[Name, dict[str, Any]]
    experiments: dict[Name, Experiment]

    @model_validator(mode="after")
    def method_exists(self) -> Self:
        if self.method not in ("vcflow", *BASELINES) and not self.method.endswith(".py"):
            raise ValueError(f"method must be vcflow, {', '.join(BASELINES)} or a .py file")
        return self

    @model_validator(mode="after")
    def calibration_has_a_code(self) -> Self:
        if self.calibration_minutes and not self.encoder.linear.enabled:
            raise ValueError("calibration_minutes needs encoder.linear.enabled")
        return self

    @model_validator(mode="after")
    def frames_agree(self) -> Self:
        count, diffusion = self.targets.frames.count, self.generation.chosen
        if self.evaluation.video_classifier and count % 2:
            raise ValueError("VideoMAE reads frames in pairs; make targets.frames.count even")
        if diffusion and max([0, *diffusion.control_frames]) >= count:
            raise ValueError(f"generation.diffusion.control_frames must be below {count}")
        if diffusion and diffusion.frames < count:
            raise ValueError(f"generation.diffusion.frames must be {count} or more")
        return self
