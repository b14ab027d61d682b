"""The paper's Fig. 6 and 9: what each stream alone explains of the cortex, and what SARA does."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from sklearn.manifold import TSNE
from torch import Tensor

from vcflow_core.evaluation.figures import new_figure
from vcflow_core.evaluation.retrieval import unit_rows
from vcflow_core.fmri.atlas import HEMISPHERE, surface, visual_vertices
from vcflow_core.linear.ridge import FOLDS, cross_validated, main_axes

COMPONENTS = 20  # of each embedding, at most
CLIPS_PER_COMPONENT = 6  # at least
MAX_POINTS = 300  # clips of each subject in Fig. 9
# From a surface's coordinates to the picture's: rightwards, upwards and towards the viewer.
TILT = np.radians(15)  # from below, to show the ventral areas
VIEWS = {
    "flat": np.eye(3),
    "inflated_MSMAll": np.array(
        [[1, 0, 0], [0, -np.sin(TILT), np.cos(TILT)], [0, -np.cos(TILT), -np.sin(TILT)]]
    ),
}
BACK_MM = -25  # the inflated surface is drawn behind this y
GAP_MM = 4  # between the hemispheres


def unique_variance(
    embeddings: Mapping[str, np.ndarray], bold: np.ndarray
) -> dict[str, np.ndarray]:
    """Variance partitioning of responses (n, V) between two or more embeddings (n, D).

    Each map (V,) is the R² with all the embeddings, less the R² without this one. It is NaN if
    there are too few clips to cross-validate.
    """
    if len(bold) < 2 * FOLDS:
        return {name: np.full(bold.shape[1], np.nan) for name in embeddings}
    responses = torch.tensor(bold).float()
    scores = {name: _principal_components(values) for name, values in embeddings.items()}
    together = _r_squared(list(scores.values()), responses)
    others = {name: [scores[other] for other in scores if other != name] for name in scores}
    return {name: together - _r_squared(others[name], responses) for name in scores}


def _principal_components(embedding: np.ndarray) -> Tensor:
    """(n, k), scaled so that one ridge penalty suits every embedding."""
    centred = torch.tensor(embedding - embedding.mean(axis=0)).float()
    count = min(COMPONENTS, len(centred) // CLIPS_PER_COMPONENT)
    scores = centred @ main_axes(lambda rows: centred[rows], np.arange(len(centred)), count)
    return scores / scores.std().clamp(min=1e-12)


def _r_squared(scores: list[Tensor], responses: Tensor) -> np.ndarray:
    """Of ridge regression at each vertex (V,), cross-validated in contiguous blocks.

    It is floored at 0, or an embedding would get credit for the others' overfitting.
    """
    inputs = torch.cat(scores, dim=1)
    penalty, folds = cross_validated(inputs, responses, torch.arange(len(inputs)))
    predicted = torch.empty_like(responses)
    for held, ridge in folds:
        known = responses[~held]
        coefficients = ridge.coefficients(known, penalty)
        predicted[held] = (inputs[held] - ridge.centre) @ coefficients + known.mean(dim=0)
    error = (responses - predicted).square().mean(dim=0)
    explained = 1 - error / responses.var(dim=0, correction=0)
    return explained.nan_to_num().clamp(min=0).numpy()  # a vertex with no signal gives 0 / 0


def _mesh(kind: str) -> Triangulation:
    """Both hemispheres side by side: the flat visual areas, or the back of the inflated brain."""
    points, triangles = surface(kind)
    vertices = np.arange(len(points))
    shown = np.isin(vertices, visual_vertices()) if kind == "flat" else points[:, 1] < BACK_MM
    x, y, nearness = VIEWS[kind] @ points.T
    right = vertices >= HEMISPHERE
    x[right] += x[shown & ~right].max() - x[shown & right].min() + GAP_MM
    triangles = triangles[shown[triangles].all(axis=1)]
    far_to_near = nearness[triangles].mean(axis=1).argsort()
    return Triangulation(x, y, triangles[far_to_near])


def draw_cortex(maps: Mapping[str, np.ndarray], simulated: bool) -> Figure:
    """Each map (V,) has a column and a colour scale of its own. Other cortex is grey."""
    figure = new_figure(12, 6.4, simulated)
    meshes = [_mesh(kind) for kind in VIEWS]
    columns = figure.subplots(len(meshes), len(maps), squeeze=False).T
    colours = colormaps["inferno"].with_extremes(bad="lightgrey")
    for panels, (name, values) in zip(columns, maps.items(), strict=True):
        whole = np.full(2 * HEMISPHERE, np.nan)
        whole[visual_vertices()] = values
        top = max(0.1, np.nan_to_num(values).max())
        for panel, mesh in zip(panels, meshes, strict=True):
            drawn = panel.tripcolor(mesh, whole, cmap=colours, vmin=0, vmax=top)
            x, y = mesh.x[mesh.triangles], mesh.y[mesh.triangles]
            panel.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), aspect="equal")
            panel.axis("off")
        panels[0].set_title(name)
        figure.colorbar(drawn, ax=panels, location="bottom", shrink=0.7, label="unique R²")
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
