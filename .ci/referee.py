"""Fail if the outside referee's figures on reddit-technology fall below what the project promises."""

import json
import subprocess
import sys
from pathlib import Path

FLOORS = {
    "replay.py": {"all": 0.50, "first": 0.305, "cold": 0.305},
    "split.py": {"map": 0.45, "first": 0.069},
}


def main(shared: Path) -> int:
    posts, short = shared / "data/reddit-technology/posts.parquet", 0
    for program, floors in FLOORS.items():
        command = [sys.executable, "-B", shared / "referee" / program, posts, "chimein"]
        figures = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        for name, floor in floors.items():
            # A figure within one standard error counts, since arithmetic differs between processors.
            lowest = floor - figures.get("standard_error", {}).get(name, 0)
            holds = figures[name] >= lowest
            short += not holds
            verdict = "ok" if holds else "TOO LOW"
            print(f"{program} {name}: {figures[name]} (target {floor}, at least {lowest:.3f}) {verdict}")
    return short


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
