"""Scores, with their chance levels and intervals."""
