"""Speed beside peers, and accuracy beside the paper's recipe."""
