"""From scan files to z-scored vertices paired with what was seen. No torch."""
