"""One simulated person: their own map of the template, haemodynamics, and noise."""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import gamma

from vcflow_core.datasets.simulation.cortex import positions, smooth_fields
from vcflow_core.settings import Demo

TR = 2.0
DRIFT_SECONDS = np.array([900, 1800, 3600])  # periods
TAIL_SECONDS = 16  # of scanning after the stimulus ends


class Person:
    def __init__(self, demo: Demo, random: np.random.Generator) -> None:
        self.noise, self.random = demo.noise, random
        shift = smooth_fields(3, 15, random).T * demo.warp_mm / np.sqrt(2)
        self.source = KDTree(positions()).query(positions() + shift)[1]
        self.gain = np.exp(0.3 * smooth_fields(1, 10, random)[0])
        self.baseline = 1000 + 100 * smooth_fields(1, 20, random)[0]
        self.peak_seconds = random.uniform(5, 6.5)

    def hrf(self, seconds: np.ndarray) -> np.ndarray:
        """A gamma response with an undershoot."""
        response = gamma.pdf(seconds, 11, scale=self.peak_seconds / 10)
        return np.asarray(response - gamma.pdf(seconds, 16) / 6)

    def signal(self, activity: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Noise-free BOLD (volumes, 8921), from template activity (T, 8921) at these seconds."""
        middles = (np.arange((times[-1] + TAIL_SECONDS) // TR) + 0.5) * TR
        kernel = self.hrf(middles[:, None] - times).astype(np.float32)
        signal = (kernel @ (activity - activity.mean(axis=0)))[:, self.source]
        return np.asarray(signal * self.gain / (signal.std(axis=0) + 1e-6))

    def scan(self, signal: np.ndarray) -> np.ndarray:
        """One noisy measurement of that signal, in scanner units."""
        random, volumes = self.random, len(signal)
        noise = 0.7 * random.standard_normal(signal.shape, np.float32)
        noise += 0.6 * smooth_fields(volumes, 4, random) + 0.4 * smooth_fields(volumes, 30, random)
        noise[1:] = 0.95 * noise[1:] + 0.3 * noise[:-1]
        slow = np.sin(
            2 * np.pi * (np.arange(volumes)[:, None] * TR / DRIFT_SECONDS + random.random(3))
        )
        drift = slow @ smooth_fields(3, 20, random)
        return np.asarray(self.baseline + 10 * (signal + self.noise * noise + 2 * drift))
