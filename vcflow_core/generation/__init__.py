"""From a trained model and a scan to predictions, frames and files."""
