"""Batches, objectives, the loop, and the trained model on disk."""
