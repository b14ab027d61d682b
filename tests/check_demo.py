"""Fails unless the demo's unseen subject was really decoded. Takes its metrics.json."""

import json
import sys
from pathlib import Path

result = json.loads(Path(sys.argv[1]).read_text())
scores = result["metrics"]
for name, score in scores.items():
    print(f"{name:24}{score['value']:8.3f}   shuffled {score['shuffled']:.3f}")
assert result["simulated"]
assert scores["retrieval_top1"]["value"] >= 10 / result["clips"]
for name in ("ssim", "psnr", "mask_iou", "caption_similarity"):
    assert scores[name]["p"] < 0.01, name
