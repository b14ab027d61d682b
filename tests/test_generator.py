import diffusers
import numpy as np
import pytest
import tiny
import torch

from benchmarks.generator import FULL, SD_SCHEDULE, ip_adapter_weights, random_networks
from vcflow_core.api import UserError
from vcflow_core.config import load_settings
from vcflow_core.generation.diffusion import DiffusionGenerator
from vcflow_core.generation.generators import load_generator
from vcflow_core.generation.networks import Networks, video_scheduler
from vcflow_core.generation.sampler import noised_start
from vcflow_core.stimuli.vae import Vae
from vcflow_core.support.resume import kept, resumable

RANDOM = np.random.default_rng(0)
PREDICTED = {
    "latents": RANDOM.standard_normal((3, 4, 4, 4, 4), np.float32),
    "image": RANDOM.standard_normal((3, 4, tiny.EMBEDDING), np.float32),
    "mask": RANDOM.random((3, 4, 8, 8), np.float32),
}
CAPTIONS = ["a cat", "a dog", "the sea"]


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr("vcflow_core.support.hardware.has_bf16", lambda: False)


def generator(settings, **changes):
    wanted = settings.generation.diffusion.model_copy(update=changes)
    return load_generator(settings.targets.vae.model, wanted, 0)


def one(generate, row=0, caption=None, number=None, **arrays):
    predicted = {name: values[row : row + 1] for name, values in (PREDICTED | arrays).items()}
    return generate(predicted, [caption or CAPTIONS[row]], [row if number is None else number])[
        0
    ].astype(int)


@pytest.mark.parametrize("sampler", ["ddim", "lightning"])
def test_the_loop_matches_diffusers_own_pipeline(settings, monkeypatch, sampler):
    ours = generator(settings, sampler=sampler)
    nets, picture, noise = ours.networks, torch.rand(1, 3, 32, 32), torch.randn(1, 8, 4, 4, 4)
    image = torch.randn(1, 1, tiny.EMBEDDING)
    monkeypatch.setattr(  # the pipeline samples the VAE's posterior, where we take its mean
        "diffusers.pipelines.animatediff.pipeline_animatediff_sparsectrl.retrieve_latents",
        lambda encoded: encoded.latent_dist.mean,
    )
    pipeline = diffusers.AnimateDiffSparseControlNetPipeline(
        ours.vae.model,
        nets.text_encoder,
        nets.tokenizer,
        nets.video_unet,
        None,
        nets.controlnet,
        nets.video_scheduler,
    )
    expected = pipeline(
        "a cat",
        height=32,
        width=32,
        num_frames=8,
        num_inference_steps=ours.steps,
        guidance_scale=ours.guidance,
        latents=noise.transpose(1, 2),
        conditioning_frames=picture,
        controlnet_frame_indices=[3],
        ip_adapter_image_embeds=[torch.cat([0 * image, image]) if sampler == "ddim" else image],
        output_type="latent",
    ).frames

    scheduler = nets.video_scheduler
    scheduler.set_timesteps(ours.steps)
    control, prompts = ours.vae.encode(picture)[None], ours.embed_prompts(["a cat"])
    found = ours.animate(
        noise * scheduler.init_noise_sigma, scheduler.timesteps, prompts, image[0], control, [3]
    )
    torch.testing.assert_close(found.transpose(1, 2), expected, rtol=1e-3, atol=1e-3)


def test_the_control_image_matches_diffusers_ip_adapter_pipeline(settings):
    ours, image = generator(settings), torch.randn(1, 1, tiny.EMBEDDING)
    wanted = ours.wanted
    pipeline = diffusers.StableDiffusionPipeline(
        ours.vae.model,
        ours.networks.text_encoder,
        ours.networks.tokenizer,
        diffusers.UNet2DConditionModel.from_pretrained(wanted.base, subfolder="unet"),
        ours.networks.image_scheduler,
        None,
        None,
        requires_safety_checker=False,
    )
    pipeline.load_ip_adapter(
        wanted.image_prompt.model, "models", "ip-adapter_sd15_vit-G.safetensors", None
    )
    expected = pipeline(
        "a cat",
        num_inference_steps=wanted.image_steps,
        guidance_scale=wanted.guidance,
        height=32,
        width=32,
        latents=torch.tensor(np.random.default_rng([7]).standard_normal((1, 4, 4, 4), np.float32)),
        ip_adapter_image_embeds=[torch.cat([0 * image, image])],
        output_type="pt",
    ).images
    found = ours.unclip(image[0], ours.embed_prompts(["a cat"]), [[7]])
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


def test_a_batch_matches_its_clips_run_alone(settings):
    generate = generator(settings, control_frames=[3])
    together = generate(PREDICTED, CAPTIONS, range(3))
    assert together.shape == (3, 8, 32, 32, 3)
    for row in range(3):
        assert np.abs(one(generate, row) - together[row]).max() <= 1


def test_each_input_changes_the_video(settings):
    generate = generator(settings)
    usual = one(generate)
    changes = [{name: PREDICTED[name][::-1].copy()} for name in PREDICTED]
    for change in [*changes, {"caption": "something else"}, {"number": 5}]:
        assert np.abs(one(generate, **change) - usual).max() > 1, list(change)
    through_control_alone = generator(settings, image_prompt_scale=0)
    assert np.abs(one(through_control_alone, **changes[1]) - one(through_control_alone)).max() > 0


@pytest.mark.parametrize("sampler", ["ddim", "lightning"])
def test_strength_sets_how_much_of_the_blurry_video_survives(sampler):
    scheduler, shares = video_scheduler(SD_SCHEDULE, sampler), []
    for strength, steps in ((0, 0), (0.25, 5), (0.7, 14), (1, 20)):
        (signal, noise), timesteps = noised_start(scheduler, 20, strength, *torch.eye(2))
        assert len(timesteps) == steps
        shares.append(float(signal / torch.hypot(signal, noise)))
    assert shares == sorted(shares, reverse=True)
    assert (shares[0], shares[2] > 0.18, shares[3] < 0.05) == (1, True, True)


def test_an_image_prompt_for_another_clip_is_refused(settings):
    with pytest.raises(UserError, match="embeddings of 24 numbers, and this model predicts 5"):
        one(generator(settings), image=PREDICTED["image"][..., :5])


def test_the_full_size_generator_has_the_right_shapes_on_the_meta_device(settings, monkeypatch):
    wanted = load_settings({"preset": "paper"}).generation.diffusion
    wanted = wanted.model_copy(update={"steps": 1, "strength": 1, "image_steps": 1})
    vae = Vae(settings.targets.vae.model)
    schedulers = diffusers.DDIMScheduler(), video_scheduler(SD_SCHEDULE, "ddim")
    with torch.device("meta"):
        unet, text, tokenizer, _, motion, control, vae.model = random_networks(FULL).values()
        assert round(unet.num_parameters() / 1e6) == 860  # Stable Diffusion 1.5
        adapter = {"image_proj": {}, "ip_adapter": {}}
        for name, weights in ip_adapter_weights(unet, 1280).items():
            adapter[name.partition(".")[0]][name.partition(".")[2]] = weights
        unet._load_ip_adapter_weights([adapter], low_cpu_mem_usage=False)
        video_unet = diffusers.UNetMotionModel.from_unet2d(unet, motion)
    monkeypatch.setattr("vcflow_core.generation.diffusion.to_frames", lambda pixels: pixels)
    networks = Networks(tokenizer, text, unet, video_unet, control, *schedulers)
    shapes = {"latents": (2, 6, 4, 32, 32), "image": (2, 6, 1280), "mask": (2, 6, 64, 64)}
    predicted = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    assert DiffusionGenerator(networks, vae, wanted, 0)(predicted, CAPTIONS[:2], [0, 1]).shape == (
        2,
        16,
        3,
        256,
        256,
    )
    assert (
        2 * sum(m.num_parameters() for m in (text, unet, video_unet, control, vae.model)) < 6e9
    )  # half precision


def test_finished_batches_are_kept_only_for_the_same_job(tmp_path):
    computed = []

    def attempt(identity, stop_at=None):
        def compute(rows):
            if rows.start == stop_at:
                raise KeyboardInterrupt
            computed.append(rows.start)
            return {"x": np.array([rows.start])}

        with resumable(tmp_path / "out", identity) as folder:
            return [kept(folder, slice(n, n + 1), compute)["x"].item() for n in range(3)]

    for identity in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            attempt(identity, stop_at=2)
    assert attempt("new") == [0, 1, 2]
    assert computed == [0, 1, 0, 1, 2]
    assert not list(tmp_path.iterdir())
