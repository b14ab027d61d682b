"""The paper's Fig. 6 and 9: each stream's embedding on the cortex, and what SARA does."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from nilearn.plotting import plot_surf
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from vcflow_core.evaluation.figures import new_figure
from vcflow_core.evaluation.retrieval import unit_rows
from vcflow_core.fmri.atlas import HEMISPHERE, surface, visual_vertices

FOLDS, COMPONENTS = 5, 20
MAX_POINTS = 300  # clips of each subject in Fig. 9


def cortical_map(embedding: np.ndarray, bold: np.ndarray) -> np.ndarray:
    """How well an embedding (n, D) predicts each of all the visual vertices (n, V), as r (V,).

    Ridge regression from its first principal components, cross-validated in contiguous blocks.
    """
    if len(bold) < 2 * FOLDS:
        return np.full(bold.shape[1], np.nan)
    scores = PCA(min(COMPONENTS, len(bold) // 3, embedding.shape[1]), random_state=0).fit_transform(
        embedding
    )
    bold, predicted = bold - bold.mean(axis=0), np.zeros_like(bold)
    for held in np.array_split(np.arange(len(bold)), FOLDS):
        known, seen = np.delete(scores, held, axis=0), np.delete(bold, held, axis=0)
        gram = known.T @ known
        penalty = (0.1 * gram.diagonal().mean() + 1e-12) * np.eye(len(gram))
        predicted[held] = scores[held] @ np.linalg.solve(gram + penalty, known.T @ seen)
    return np.asarray((unit_rows(predicted.T) * unit_rows(bold.T)).sum(axis=1))


def _mesh(kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Both hemispheres side by side: the flat visual areas, or the back of the inflated brain."""
    points, triangles = surface(kind)
    visual = np.isin(np.arange(len(points)), visual_vertices())
    shown = visual if kind == "flat" else points[:, 1] < -25
    points, left = points.copy(), np.arange(len(points)) < HEMISPHERE
    points[~left, 0] += points[shown & left, 0].max() - points[shown & ~left, 0].min() + 4
    points[~shown] = points[shown].mean(axis=0)  # nilearn frames every point, drawn or not
    return points, triangles[shown[triangles].all(axis=1)]


def draw_cortex(maps: Mapping[str, np.ndarray], simulated: bool) -> Figure:
    figure = new_figure(12, 6.4, simulated)
    figure.set_layout_engine(None)
    figure.subplots_adjust(0, 0.04, 0.92, 0.95, 0, 0)
    top = max(0.1, *(np.nan_to_num(values).max() for values in maps.values()))
    for row, (kind, view) in enumerate([("flat", (90, -90)), ("inflated_MSMAll", (-15, -90))]):
        mesh = _mesh(kind)
        for column, (name, values) in enumerate(maps.items()):
            whole = np.full(2 * HEMISPHERE, np.nan)
            whole[visual_vertices()] = values.clip(min=0)
            panel = figure.add_subplot(2, len(maps), row * len(maps) + column + 1, projection="3d")
            plot_surf(
                mesh, whole, view=view, cmap="inferno", vmin=0, vmax=top, colorbar=False, axes=panel
            )
            panel.set_box_aspect(None, zoom=1.55)
            panel.set_title("" if row else name)
    scale = ScalarMappable(Normalize(0, top), "inferno")
    figure.colorbar(scale, figure.add_axes((0.93, 0.3, 0.015, 0.4)), label="r")
    return figure


def draw_subjects(
    spaces: Mapping[str, np.ndarray], subjects: Sequence[str], simulated: bool
) -> Figure:
    """Each space holds (subjects, clips, D), for the same clips."""
    figure = new_figure(10, 4.6, simulated)
    for panel, (name, values) in zip(figure.subplots(1, len(spaces)), spaces.items(), strict=True):
        count = values.shape[0] * values.shape[1]
        unit = unit_rows((values - values.mean(axis=(0, 1))).reshape(count, -1))
        across = [
            (a * b).sum(axis=1).mean() for a, b in combinations(np.split(unit, len(values)), 2)
        ]
        note = f"\nsame clip, two people: cosine {np.mean(across):.2f}" if across else ""
        panel.set(title=name + note, xticks=[], yticks=[])
        if count < 4:
            continue
        distance = (1 - unit @ unit.T).clip(min=0)
        tsne = TSNE(
            perplexity=min(30, count / 4), metric="precomputed", init="random", random_state=0
        )
        for subject, points in zip(
            subjects, np.split(tsne.fit_transform(distance), len(values)), strict=True
        ):
            panel.scatter(*points.T, s=14, alpha=0.7, label=f" {subject}".replace("$", r"\$"))
        panel.legend(fontsize="small")
    return figure
