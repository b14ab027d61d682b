"""Tabulates an experiment's variants beside the main model: summarise, on other results."""

from vcflow_core.stages.summarise import run

__all__ = ["run"]
