"""What the benchmarks share: timing in alternation, whole processes, and the result."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class BenchmarkError(Exception):
    """A side did not do the work, so its time would mean nothing."""


@dataclass(frozen=True)
class Result:
    name: str
    ours_s: float
    peer_s: float
    target: float
    """The highest ratio that meets the goal."""

    @property
    def ratio(self) -> float:
        return self.ours_s / self.peer_s

    @property
    def met(self) -> bool:
        return self.ratio <= self.target

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.ours_s:.3f} s beside {self.peer_s:.3f} s is {self.ratio:.2f}x "
            f"(at most {self.target:g}x: {'met' if self.met else 'MISSED'})"
        )


def medians(*sides: Callable[[], object], rounds: int = 5, warm_ups: int = 1) -> list[float]:
    """Each side's median time in seconds, after `warm_ups` rounds that are not counted.

    The sides take turns, so that a change in the machine's load falls on all of them.
    """
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(warm_ups + rounds):
        for side, taken in zip(sides, times, strict=True):
            started = time.perf_counter()
            side()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[warm_ups:]) for taken in times]


def environment(scratch: Path) -> dict[str, str]:
    """The variables for a timed process: an empty home, and bytecode kept in `scratch`.

    A warm-up round then compiles both sides, as installing them with pip would have.
    """
    dropped = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
    return {name: value for name, value in os.environ.items() if name not in dropped} | {
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        "REFLEXION_HOME": str(scratch / "home"),
    }


def run_process(command: Sequence[str | Path], variables: Mapping[str, str]) -> str:
    """Run a command in the checkout and return its output. Raises BenchmarkError if it fails."""
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        words = " ".join(map(str, command))
        raise BenchmarkError(f"{words} ended with status {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def report(results: Sequence[Result]) -> int:
    """Print the results, and return an exit status: 1 if any missed its target."""
    for result in results:
        print(result)
    return int(not all(result.met for result in results))
