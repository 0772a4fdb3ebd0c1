"""autotune_search.py GPUPROBE SEEDS SPACE.csv...: the figures of autotune-search.sh.

A search's score is the best time in the space over the true time of the configuration it chose.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

BUDGETS = (50, 100, 200)
NOISE = 0.05
NOISY_BUDGET = 100
HEADINGS = ("50", "100", "200", "noise", "noise once", "random 100", "ms a pick")


class Space:
    def __init__(self, gpuprobe: str, path: Path) -> None:
        self.gpuprobe = gpuprobe
        self.path = path
        with path.open(newline="") as file:
            self.header, *self.rows = csv.reader(file)
        self.times = {tuple(row[:-1]): float(row[-1]) for row in self.rows if row[-1]}
        self.best = min(self.times.values())

    def replay(self, path: Path, seed: int, budget: int, *flags: str) -> list[Any]:
        command = [self.gpuprobe, "autotune", "--json", "--replay", str(path),
                   f"--seed={seed}", f"--budget={budget}", *flags]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return [json.loads(line) for line in output.splitlines()]

    def score(self, lines: list[Any]) -> float:
        config = lines[-1]["config"]
        return self.best / self.times[tuple(str(config[name]) for name in self.header[:-1])]

    def score_with_fixed_noise(self, seed: int) -> float:
        """The noise is in the file, so that no second measurement can correct a lucky one."""
        errors = random.Random(seed)
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            writer = csv.writer(file)
            writer.writerow(self.header)
            for *values, time in self.rows:
                writer.writerow([*values, time and float(time) * errors.gauss(1, NOISE)])
            file.flush()
            return self.score(self.replay(Path(file.name), seed, NOISY_BUDGET))

    def figures(self, seed: int) -> list[float]:
        # A search does not depend on its budget, so the longest holds the shorter ones.
        *trials, result = self.replay(self.path, seed, max(BUDGETS))
        times = [trial.get("time_ms", float("inf")) for trial in trials]
        return [
            *(self.best / min(times[:budget]) for budget in BUDGETS),
            self.score(self.replay(self.path, seed, NOISY_BUDGET, f"--noise={NOISE}")),
            self.score_with_fixed_noise(seed),
            self.score(self.replay(self.path, seed, 100, "--strategy=random")),
            result["search_ms"] / result["evaluations"],
        ]


def column_means(rows: list[list[float]]) -> list[float]:
    return [mean(column) for column in zip(*rows)]


def print_row(name: str, figures: list[float]) -> None:
    print(f"{name:24}" + "".join(f"{figure:12.3f}" for figure in figures), flush=True)


def main() -> None:
    gpuprobe, seeds, *paths = sys.argv[1:]
    print(f"{'space':24}" + "".join(f"{heading:>12}" for heading in HEADINGS))
    rows = []
    for path in map(Path, paths):
        space = Space(gpuprobe, path)
        rows.append(column_means([space.figures(seed) for seed in range(1, int(seeds) + 1)]))
        print_row(path.stem, rows[-1])
    print_row("mean", column_means(rows))


if __name__ == "__main__":
    main()
