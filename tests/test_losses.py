"""Each loss against its equation, written out with loops."""

import math

import pytest
import torch

from vcflow_core.model import losses

S, B, TAU = 3, 5, 0.2


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def sim(a, b):
    a, b = a.flatten().tolist(), b.flatten().tolist()
    return math.exp(
        sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b) / TAU
    )


def log_share(scores, chosen):
    return math.log(math.exp(scores[chosen]) / sum(math.exp(score) for score in scores))


def test_mixing_is_eq_9():
    bold, partner, weight = torch.randn(S, B, 4), torch.tensor([2, 1, 0, 0, 3]), torch.rand(B)
    mixed = losses.mix(losses.mixing_matrix(partner, weight), bold)
    for s in range(S):
        for c in range(B):
            expected = weight[c] * bold[s, c] + (1 - weight[c]) * bold[s, partner[c]]
            assert torch.allclose(mixed[s, c], expected, atol=1e-6)


def test_bimixco_is_eq_10():
    brain, clip = torch.randn(S, B, 2, 3), torch.randn(B, 2, 3)
    m, lam = [2, 1, 0, 0, 3], torch.rand(B)  # clip 1 drew itself, and clip 0 was drawn twice
    total = 0
    for y in brain:
        for i in range(B):
            row = sum(sim(y[i], clip[k]) for k in range(B))
            column = sum(sim(y[k], clip[i]) for k in range(B))
            total += lam[i] * math.log(sim(y[i], clip[i]) / row)
            total += (1 - lam[i]) * math.log(sim(y[i], clip[m[i]]) / row)
            total += lam[i] * math.log(sim(y[i], clip[i]) / column)
            for other in (other for other in range(B) if m[other] == i):
                total += (1 - lam[other]) * math.log(sim(y[other], clip[i]) / column)
    found = losses.bimixco(brain, clip, losses.mixing_matrix(torch.tensor(m), lam), TAU)
    assert found.item() == pytest.approx(float(-total / (2 * B) / S), rel=1e-5)


def test_generic_is_eq_5():
    t = torch.randn(S, B, 2, 3)

    def info_nce(a, b):
        return (
            -sum(math.log(sim(a[i], b[i]) / sum(sim(a[i], each) for each in b)) for i in range(B))
            / B
        )

    expected = sum(info_nce(t[i - 1], t[i]) + info_nce(t[i], t[i - 1]) for i in range(1, S))
    assert losses.generic(t, TAU).item() == pytest.approx(expected / (2 * (S - 1)), rel=1e-5)


def test_subject_is_eq_6():
    logits, who = torch.randn(S, B, 4), [3, 0, 1]
    expected = -sum(log_share(logits[s, b], who[s]) for s in range(S) for b in range(B)) / (S * B)
    assert losses.subject(logits, torch.tensor(who)).item() == pytest.approx(expected, rel=1e-5)


def test_totals_are_eq_7_and_8():
    parts = {"align": torch.tensor(2.0), "subject": torch.tensor(3.0)}
    assert losses.weighted_sum(parts, {"align": 0.5, "subject": 10, "generic": 7}) == 31


def test_prior_is_eq_11():
    predicted, clean = torch.randn(2, B, 2, 3)
    expected = [
        sum((x - y) ** 2 for x, y in zip(p.flatten(), c.flatten(), strict=True)) / 6
        for p, c in zip(predicted, clean, strict=True)
    ]
    assert torch.allclose(losses.prior(predicted, clean), torch.stack(expected))


def test_progressive_weight_is_eq_12_and_13():
    batches, start, period = 7, 2, 4
    for epoch in range(9):
        for batch in range(batches):
            position = (epoch - start) * batches + batch
            inside = start <= epoch < start + period
            expected = (
                1 + 9 * abs(math.sin(position / (period * batches) * math.pi)) if inside else 1
            )
            assert losses.progressive_weight(epoch, batch, batches, start, period) == pytest.approx(
                expected
            )


def test_concept_is_eq_14():
    logits, present = torch.randn(S, 2, 4), [[0, 3], [2]]
    expected = -sum(
        log_share(logits[s, b], k) / len(present[b])
        for s in range(S)
        for b in range(2)
        for k in present[b]
    )
    found = losses.concept(logits, torch.tensor([[1.0, 0, 0, 1], [0, 0, 1, 0]]))
    assert found.item() == pytest.approx(expected / (S * 2), rel=1e-5)


def test_caption_is_eq_15():
    logits, captions = torch.randn(2, 4, 6), [[3, 1, 5, 0], [2, 0]]
    expected = [
        -sum(log_share(logits[n, i], word) for i, word in enumerate(words)) / len(words)
        for n, words in enumerate(captions)
    ]
    padded = torch.tensor([[3, 1, 5, 0], [2, 0, losses.IGNORED, losses.IGNORED]])
    assert losses.caption(logits, padded).tolist() == pytest.approx(expected, rel=1e-5)


def test_mask_is_binary_cross_entropy_and_motion_is_eq_16():
    predicted, true = torch.randn(S, B, 2, 3), torch.rand(B, 2, 3)
    pairs = [
        pair
        for each in predicted
        for pair in zip(each.flatten().tolist(), true.flatten().tolist(), strict=True)
    ]
    entropy = [
        y * math.log(1 + math.exp(-x)) + (1 - y) * math.log(1 + math.exp(x)) for x, y in pairs
    ]
    assert losses.mask(predicted, true).item() == pytest.approx(sum(entropy) / len(pairs), rel=1e-5)
    distance = sum(abs(x - y) for x, y in pairs) / len(pairs)
    assert losses.motion(predicted, true).item() == pytest.approx(distance, rel=1e-5)
