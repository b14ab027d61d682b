"""The network and its losses: tensors in, tensors out.

Sizes: S subjects, B clips, K lags, V vertices, R numbers in the linear code, F frames,
 L CLIP tokens, C their width, E the width of
a pooled CLIP embedding, W the width of the tokens inside the model.
"""
