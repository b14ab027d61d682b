"""The stage table: each stage's settings, models, resources and predecessors."""
