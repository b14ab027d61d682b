"""Each stage's time and peak memory on the demo, and on ten times its clips."""

import argparse
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import workflow
from vcflow_core.config import load_settings

TIMES = 10


def costs(times: int, options: list[str]) -> dict[str, tuple[float, float]]:
    """By stage: seconds over all its jobs, and megabytes of the largest."""
    demo, found = load_settings({}).demo, defaultdict(list)
    train, test = times * demo.train.clips, times * demo.test.clips
    size = f"demo={{train: {{clips: {train}}}, test: {{clips: {test}}}}}"
    with tempfile.TemporaryDirectory() as folder:
        said = workflow(
            Path(folder), "results/sub1/report.html", "--printshellcmds", *options, "--config", size
        )
    for stage, seconds, megabytes in re.findall(r"(\w+): done in (\S+) s and (\S+) MB", said):
        found[stage].append((float(seconds), float(megabytes)))
    return {
        stage: (sum(s for s, _ in jobs), max(m for _, m in jobs)) for stage, jobs in found.items()
    }


def main() -> None:
    about = "Other arguments go to Snakemake."
    parser = argparse.ArgumentParser(
        "python -m benchmarks.scaling", description=__doc__, epilog=about
    )
    options = parser.parse_known_args()[1]
    small, large = costs(1, options), costs(TIMES, options)
    print(
        f"| stage | s | at {TIMES} times | ratio | MB | at {TIMES} times | ratio |\n{'|---' * 7}|"
    )
    for stage in small:
        pairs = zip(small[stage], large[stage], strict=True)
        print(f"| {stage} |", *(f"{a:.1f} | {b:.1f} | {b / max(a, 0.1):.2f} |" for a, b in pairs))


if __name__ == "__main__":
    main()
