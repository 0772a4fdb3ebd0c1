"""The work of check.sh.

Shaders are compiled beforehand, since glslc takes longer than many of the runs. All else counts:
starting, loading, validating and comparing.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Callable, Optional, Union

import yaml

OWN_JOBS = Path(__file__).resolve().parent / "check"
BUILD = Path(sys.argv[1])
GPUPROBE = BUILD / "gpuprobe"
OLD = os.environ.get("OLD")
LONG_ENOUGH = 1.0  # seconds of the earlier build; without one, every job counts
OLD_TIMEOUT = "40s"
LARGER = {"histogram": ["n=33554432"], "layer_norm": ["rows=8192"], "tiled": ["n=512"],
          "tune_mul_mm": ["m=512", "n=512", "k=512"]}
OCLGRIND_SIZE = 128

Word = Union[str, Path]


@dataclass
class Cost:
    processor: float
    wall: float
    mebibytes: float
    status: int


@dataclass
class Row:
    name: str
    old: Optional[Cost]
    check: Cost
    check_on_two: Cost
    execute: Cost
    lavapipe: Optional[float]


def measure_once(command: list[Word]) -> Cost:
    """A child of Python would inherit its peak memory, so time(1) stands between."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        child = subprocess.Popen(["/usr/bin/time", "-qf", "%M", "-o", peak.name, *command],
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read()) / 1024,
                    child.returncode)


def measure(*command: Word) -> Cost:
    """The best of up to five runs, as many as start within a second."""
    costs = [measure_once(list(command))]
    while len(costs) < 5 and sum(cost.wall for cost in costs) < 1:
        costs.append(measure_once(list(command)))
    return Cost(min(cost.processor for cost in costs), min(cost.wall for cost in costs),
                costs[0].mebibytes, costs[0].status)


def compile_job(path: Path, scratch: Path) -> Path:
    """The job with SPIR-V for its shader, among links to the files beside it."""
    folder = scratch / path.stem
    folder.mkdir()
    for entry in path.parent.iterdir():
        (folder / entry.name).symlink_to(entry)
    job = yaml.safe_load(path.read_text())
    defines = [f"-D{name}={value}" for name, value in job.pop("defines", {}).items()]
    subprocess.run(["glslc", "-g", "-fshader-stage=compute", *defines,
                    f"--target-env={job.pop('target_env', 'vulkan1.1')}",
                    path.parent / job["shader"], "-o", folder / "compiled.spv"], check=True)
    job["shader"] = "compiled.spv"
    (folder / "compiled.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    return folder / "compiled.yaml"


def time_lavapipe(job: Path) -> Optional[float]:
    run = subprocess.run([BUILD / "tests/bench/warm_run", os.environ["LAVAPIPE"], job],
                         env={**os.environ, "LP_NUM_THREADS": "1"}, capture_output=True)
    return float(run.stdout) if run.returncode == 0 else None


def measure_job(name: str, job: Path) -> Optional[Row]:
    """A job counts only if the earlier build ran it to its end, and so did the same work."""
    old = measure_once([OLD, "execute", "-q", "--on", "reference", "--timeout", OLD_TIMEOUT,
                        "--dump", "0=/dev/null", job]) if OLD else None
    if old and (old.status != 0 or old.processor < LONG_ENOUGH):
        if old.processor >= LONG_ENOUGH:
            print(f"{name:<20} left out: the earlier build failed after {old.processor:.1f} s")
        return None
    row = Row(name, old, measure(GPUPROBE, "check", "-j1", job),
              measure(GPUPROBE, "check", "-j2", job),
              measure(GPUPROBE, "execute", "-q", "--on", "reference", "-j1", "--dump",
                      "0=/dev/null", job),
              time_lavapipe(job))
    if row.check.status not in (0, 1) or (old and row.execute.status != 0):
        sys.exit(f"{name}: check exits {row.check.status}, and execute {row.execute.status}")
    return row


# A heading, how to work out a row's figure, and whether its geometric mean is shown.
COLUMNS: list[tuple[str, Callable[[Row], Optional[float]], bool]] = [
    ("old s", lambda r: r.old.processor if r.old else None, False),
    ("check s", lambda r: r.check.processor, False),
    ("old/check", lambda r: r.old.processor / r.check.processor if r.old else None, True),
    ("old/execute", lambda r: r.old.processor / r.execute.processor if r.old else None, True),
    ("j1/j2 wall", lambda r: r.check.wall / r.check_on_two.wall, True),
    ("check/lavapipe", lambda r: r.check.processor / r.lavapipe if r.lavapipe else None, True),
    ("old MiB", lambda r: r.old.mebibytes if r.old else None, False),
    ("check MiB", lambda r: max(r.check.mebibytes, r.check_on_two.mebibytes), False),
    ("execute MiB", lambda r: r.execute.mebibytes, False),
]


def print_line(name: str, figures: list[Optional[float]]) -> None:
    cells = ("" if figure is None else f"{figure:.3g}" if figure < 100 else f"{figure:.0f}"
             for figure in figures)
    print(f"{name:<20}", *(cell.rjust(len(column[0]) + 1) for cell, column in zip(cells, COLUMNS)),
          flush=True)


def mean_of(figures: list[Optional[float]]) -> Optional[float]:
    known = [figure for figure in figures if figure]
    return geometric_mean(known) if known else None


def compare_with_oclgrind(job: Path, scratch: Path) -> None:
    if not shutil.which("oclgrind-kernel"):
        sys.exit("oclgrind-kernel is not on PATH")
    n = OCLGRIND_SIZE
    matrix = f"<size={4 * n * n} fill=0.5>"
    (scratch / "tiled.sim").write_text(
        f"{OWN_JOBS / 'tiled.cl'}\ntiled\n{n} {n} 1\n16 16 1\n<size=4> {n}\n" + f"{matrix}\n" * 3)
    theirs = measure_once(["oclgrind-kernel", "--data-races", "--uninitialized", "--num-threads",
                           "1", scratch / "tiled.sim"])
    ours = measure(GPUPROBE, "check", "-j1", "--set", f"n={n}", job)
    if theirs.status != 0 or ours.status != 0:
        sys.exit(f"Oclgrind exits {theirs.status}, and check {ours.status}")
    print(f"\nA tiled multiply of {n}^3: Oclgrind {theirs.processor:.2f} s, check "
          f"{ours.processor:.3f} s, {theirs.processor / ours.processor:.0f} times faster")


def compare_threads(jobs: dict[Path, Path]) -> None:
    """On jobs that `check` takes about a second over, with their inputs in files."""
    print("\nLarger jobs           -j 1 s  -j 2 s   ratio")
    ratios = []
    for job in (job for path, job in jobs.items() if path.stem in LARGER):
        larger = job.with_name("larger.yaml")
        subprocess.run([GPUPROBE, "execute", "-q", "--on", os.environ["LAVAPIPE"], job,
                        *(f"--set={size}" for size in LARGER[job.parent.name]),
                        "--dump", "0=/dev/null", "--emit-job", larger], check=True)
        rounds = [[measure_once([GPUPROBE, "check", threads, larger]) for threads in ("-j1", "-j2")]
                  for _ in range(5)]
        if any(cost.status != 0 for costs in rounds for cost in costs):
            sys.exit(f"check fails the larger {job.parent.name}")
        one, two = (median(cost.wall for cost in costs) for costs in zip(*rounds))
        ratios.append(one / two)
        print(f"{job.parent.name:<20} {one:7.2f} {two:7.2f} {one / two:7.2f}")
    print(f"{'geometric mean':<36} {mean_of([*ratios]) or 0:7.2f}")


def main() -> None:
    folders = [OWN_JOBS, *([Path(os.environ["KERNELS"])] if os.environ.get("KERNELS") else [])]
    paths = [path for folder in folders for path in sorted(folder.resolve().glob("*.yaml"))
             if re.search(sys.argv[2], path.stem)]
    print(f"{'job':<20}", *(f" {column[0]}" for column in COLUMNS))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {path: compile_job(path, Path(scratch)) for path in paths}
        for path, job in jobs.items():
            if row := measure_job(path.stem, job):
                rows.append(row)
                print_line(row.name, [figure(row) for _, figure, _ in COLUMNS])
        print_line("geometric mean", [mean_of([figure(row) for row in rows]) if has_mean else None
                                      for _, figure, has_mean in COLUMNS])
        compare_threads(jobs)
        if OWN_JOBS / "tiled.yaml" in jobs:
            compare_with_oclgrind(jobs[OWN_JOBS / "tiled.yaml"], Path(scratch))


if __name__ == "__main__":
    main()
