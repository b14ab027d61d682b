import numpy as np
import open_clip
import pytest
import study
import torch

from vcflow_core.api import flat_map
from vcflow_core.config import load_settings, merge
from vcflow_core.model.losses import weighted_sum
from vcflow_core.training.random_networks import GPT2, build, random_batch, shapes_of
from vcflow_core.training.step import Step

ENCODER = {"align", "subject", "generic", "prior"}
ALIGNMENTS, TASKS = {"early", "ventral", "dorsal"}, {"text", "caption", "concept", "mask"}


def tiny(changes=None):
    settings = load_settings(merge(study.SIZES, changes or {}))
    return settings, shapes_of(settings), *build(settings, shapes_of(settings))


def test_no_output_depends_on_the_rest_of_the_batch():
    _, _, encoder, decoder = tiny()
    bold = torch.randn(4, 8921)

    @torch.no_grad()
    def outputs(rows):
        found = decoder.eval().predict(rows, tokens := encoder.eval().predict(rows))
        return found | {"tokens": tokens}, decoder.captioner.write(found["ventral"])

    together, captions = outputs(bold)
    for row in range(len(bold)):
        alone, caption = outputs(bold[row : row + 1])
        assert caption == [captions[row]]
        for name, values in alone.items():
            assert torch.allclose(values[0], together[name][row], atol=1e-4), name
            assert not torch.equal(values[0], together[name][row - 1]), name


def test_a_share_of_the_training_batches_has_a_caption_loss_and_every_validation_batch():
    settings, shapes, _, decoder = tiny({"decoder": {"captions": {"batches": 0.25}}})
    batch = random_batch(settings, shapes, 2)
    assert 35 < sum("words" in decoder.train().prepare(batch) for _ in range(200)) < 65
    assert all("caption" in Step(decoder).eval()(batch) for _ in range(8))


def test_the_vit_reads_the_public_flat_map():
    patches, bold = tiny()[2].brain.vit.patches, torch.randn(2, 8921)
    picture = torch.zeros(2, 16, 64 * 64).index_copy(1, patches.kept, patches(bold))
    picture = picture.reshape(2, 4, 4, 64, 64).transpose(2, 3).reshape(2, 256, 256)
    np.testing.assert_allclose(picture, flat_map(bold.numpy()), atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "gone"),
    [
        ({}, set()),
        ({"encoder": {"linear": {"enabled": False}}}, set()),
        ({"decoder": {"code_width": 0}, "contrast": {"mixed_share": 0}}, set()),
        ({"encoder": {"sara": {"roughness": False}}}, set()),
        ({"encoder": {"sara": {"enabled": False}}}, {"subject", "generic"}),
        ({"encoder": {"prior": {"enabled": False}}}, {"prior"}),
        ({"decoder": {"hcam": {"enabled": False}}}, ALIGNMENTS),
        ({"decoder": {"hed": {"enabled": False}}}, TASKS),
        *(({"encoder": {"losses": {name: 0}}}, {name}) for name in sorted(ENCODER)),
        *(({"decoder": {"losses": {name: 0}}}, {name}) for name in sorted(ALIGNMENTS | TASKS)),
    ],
)
def test_each_module_and_loss_can_be_turned_off(changes, gone):
    settings, shapes, encoder, decoder = tiny(changes)
    batch = random_batch(settings, shapes, 3)
    found = Step(encoder)(batch) | Step(decoder)(batch)
    assert set(found) == (ENCODER | ALIGNMENTS | TASKS | {"motion"}) - gone
    assert all(loss.isfinite() and loss.requires_grad for loss in found.values())
    bold = batch["bold"][0]
    assert decoder.predict(bold, encoder.predict(bold))["latents"].shape[1:] == shapes["latents"]


@pytest.mark.parametrize("weight", [0, 1])
def test_with_the_motion_task_off_the_blur_head_trains_on_detached_features(weight):
    settings, shapes, _, decoder = tiny({"decoder": {"losses": {"motion": weight}}})
    Step(decoder)(random_batch(settings, shapes, 3))["motion"].backward()
    assert decoder.blur_head.convolution.weight.grad.any()
    assert (decoder.hcam["dorsal"].head.linear.weight.grad is not None) == bool(weight)


@pytest.mark.parametrize("roughness", [False, True])
def test_only_the_subject_tokens_see_what_denoising_removes(roughness):
    encoder = tiny({"encoder": {"sara": {"roughness": roughness, "depth": 2}}})[2]
    bold, other = torch.randn(2, 3, 8921)
    removed = other - other @ encoder.linear.axes @ torch.linalg.pinv(encoder.linear.axes)
    semantic, personal = encoder.tokens(bold)
    new_semantic, new_personal = encoder.tokens(bold + removed)
    assert torch.allclose(semantic, new_semantic, atol=1e-3)
    assert torch.allclose(personal, new_personal, atol=1e-3) != roughness


def test_sara_learns_to_tell_apart_people_who_differ_only_in_covariance():
    settings, shapes, encoder, _ = tiny()
    batch = random_batch(settings, shapes, 8)
    optimiser = torch.optim.Adam(encoder.parameters(), 0.002)
    for _ in range(20):
        bold = batch["bold"] = torch.randn(2, 8, 8921)
        bold[0, :, 0:2000:2] = bold[0, :, 1:2000:2]  # each person has other neighbours alike
        bold[1, :, 1:2000:2] = bold[1, :, 2:2001:2]
        loss = Step(encoder)(batch)["subject"]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    assert loss < 0.3  # on samples not yet trained on; chance is 0.69


def test_each_stream_reads_only_its_own_areas():
    _, shapes, _, decoder = tiny({"encoder": {"linear": {"enabled": False}}})
    bold = torch.randn(1, 8921, requires_grad=True)
    features = decoder.features(bold, torch.randn(1, *shapes["last"]))
    read = [
        torch.autograd.grad(f.square().sum(), bold, retain_graph=True)[0][0] != 0
        for f in features.values()
    ]
    assert [int(each.sum()) for each in read] == [4183, 2074, 2664]
    assert torch.stack(read).sum(dim=0).eq(1).all()


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_the_large_presets_run_on_the_meta_device_within_14_gb(preset):
    settings, bigg = load_settings({"preset": preset}), open_clip.get_model_config("ViT-bigG-14")
    shapes = shapes_of(settings, bigg["vision_cfg"]["width"], bigg["embed_dim"])
    assert shapes["last"] == (257, 1664)
    with torch.device("meta"):
        halves = build(settings, shapes, GPT2)
        batch = random_batch(settings, shapes, settings.training.encoder.clips)
    for model in halves:
        weighted_sum(Step(model.to("meta"))(batch), model.loss_weights).backward()
        assert all(p.grad is not None for p in model.parameters())
    counts = [sum(p.numel() for p in model.parameters()) for model in halves]
    assert counts[0] > 500e6
    assert 12 * sum(counts) < 14e9  # float32 weights and Adam's two moments, of both halves
