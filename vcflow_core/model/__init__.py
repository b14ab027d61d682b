"""The paper's networks and losses: tensors in, tensors out.

Sizes: S subjects, B clips, K lags, V vertices, R numbers in the linear path's code, F frames,
L CLIP tokens, C their width, E the width of a pooled CLIP embedding, and W the width of the
tokens inside the model.
"""
