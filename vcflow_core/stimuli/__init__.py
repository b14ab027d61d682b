"""From videos and images to the targets that the model learns."""
