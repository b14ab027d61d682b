"""A method of your own: principal component regression, with scikit-learn."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline


def fit(fold):
    """Learns from `fold.training`, and returns the function that predicts."""
    bold = fold.training.bold[:]  # (samples, 8921)
    models, shapes = {}, {}
    for name in ("embedding", "latents"):
        target = fold.training.targets[name][:]
        model = make_pipeline(PCA(32, random_state=0), RidgeCV(np.logspace(0, 6, 7)))
        models[name] = model.fit(bold, target.reshape(len(bold), -1))
        shapes[name] = target.shape[1:]

    def predict(responses):
        """From some clips' responses, each the mean of its repeats."""
        return {
            name: model.predict(responses.bold).reshape(-1, *shapes[name])
            for name, model in models.items()
        }

    return predict
