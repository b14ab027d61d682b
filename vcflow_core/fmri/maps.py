"""Maps of how well responses agree: between a person's repeats, or with other people's."""

import numpy as np

from vcflow_core.fmri.atlas import columns_of, visual_vertices
from vcflow_core.support.areas import VISUAL_AREAS


class VertexCorrelation:
    """Of z-scored responses with a reference, for each vertex, gathered run by run."""

    def __init__(self) -> None:
        self.moments = np.zeros((3, len(visual_vertices())))

    def add(self, bold: np.ndarray, reference: np.ndarray) -> None:
        bold = bold * reference.any(axis=1, keepdims=True)
        pairs = (bold, reference), (bold, bold), (reference, reference)
        self.moments += [np.einsum("nv,nv->v", a, b) for a, b in pairs]

    def value(self) -> np.ndarray | None:
        """None where there was nothing to compare with."""
        product, own, other = self.moments
        return product / np.sqrt(own * other).clip(min=1e-12) if other.any() else None


def by_area(values: np.ndarray) -> dict[str, float]:
    return {area: round(float(values[columns_of([area])].mean()), 4) for area in VISUAL_AREAS}
