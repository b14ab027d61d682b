"""What every layer shares: stores, files, tables, pretrained models, hardware and the log."""
