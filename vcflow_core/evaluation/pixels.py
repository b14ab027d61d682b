"""Scores on pixels. From clips (g, F, 3, H, W) in [0, 1] to (g, g), decoded by true."""

import torch
from torch import Tensor

C1, C2 = 0.01**2, 0.03**2
LUMA = (0.2125, 0.7154, 0.0721)  # scikit-image's rgb2gray
MAX_PSNR = 100  # for identical frames


def psnr(decoded: Tensor, truth: Tensor) -> Tensor:
    error = torch.stack([(clip - truth).square().mean(dim=(2, 3, 4)) for clip in decoded])
    return (-10 * error.log10()).clamp(max=MAX_PSNR).mean(dim=-1)


def ssim(decoded: Tensor, truth: Tensor) -> Tensor:
    """scikit-image's defaults on RGB: a uniform 7 x 7 window and the sample covariance."""
    window = torch.full((7,), 1 / 7)
    down, across = (_filter(window, side, truth) for side in truth.shape[-2:])
    return _ssim(decoded, truth, down, across, 49 / 48)


def published_ssim(decoded: Tensor, truth: Tensor) -> Tensor:
    """The peers' call: grey, a Gaussian window, and columns taken for channels, so 1-D."""
    window = torch.exp(-torch.arange(-5, 6).square() / (2 * 1.5**2))
    luma = truth.new_tensor(LUMA)[:, None, None]
    grey = [(clips * luma).sum(dim=2, keepdim=True) for clips in (decoded, truth)]
    return _ssim(grey[0], grey[1], _filter(window / window.sum(), truth.shape[-2], truth), None, 1)


def _filter(window: Tensor, side: int, like: Tensor) -> Tensor:
    """The matrix that slides a window along one axis, where it fits whole."""
    padded = torch.cat([window, torch.zeros(side - len(window))])
    return torch.stack([padded.roll(at) for at in range(side - len(window) + 1)]).to(like)


def _ssim(x: Tensor, y: Tensor, down: Tensor, across: Tensor | None, bessel: float) -> Tensor:
    def local_mean(images: Tensor) -> Tensor:
        return down @ (images if across is None else images @ across.T)

    mean_x, mean_y = local_mean(x), local_mean(y)
    variance_x, variance_y = local_mean(x * x) - mean_x**2, local_mean(y * y) - mean_y**2
    scores = x.new_empty(len(x), len(y))
    for i in range(len(x)):
        product = mean_x[i] * mean_y
        covariance = local_mean(x[i] * y) - product
        light = (2 * product + C1) / (mean_x[i] ** 2 + mean_y**2 + C1)
        structure = (2 * bessel * covariance + C2) / (bessel * (variance_x[i] + variance_y) + C2)
        scores[i] = (light * structure).flatten(1).mean(dim=1)
    return scores


def motion(decoded: Tensor, truth: Tensor) -> Tensor:
    """The cosine between the clips' frame differences, at 16 x 16. Zero if either stands still."""

    def changes(clips: Tensor) -> Tensor:
        coarse = torch.nn.functional.adaptive_avg_pool2d(clips.flatten(0, 1), 16)
        steps = coarse.unflatten(0, clips.shape[:2]).diff(dim=1)
        return torch.nn.functional.normalize(steps.flatten(1), dim=1, eps=1e-3)

    return changes(decoded) @ changes(truth).T
