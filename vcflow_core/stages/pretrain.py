"""Trains the backbone on the `pretrain` rows (paper 4.1).

It is train_encoder on other rows, with the prior off, which leaves the losses of Eq. 7.
"""

from vcflow_core.stages.train_encoder import run

__all__ = ["run"]
