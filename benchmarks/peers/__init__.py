"""The programs that ours is timed beside. They have a virtual environment of their own."""

import sys
from pathlib import Path

from benchmarks.timing import ROOT, BenchmarkError


def python() -> Path:
    path = (
        ROOT / ".venv/peers" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    )
    if not path.exists():
        raise BenchmarkError("the peers are not installed; 'make bench' installs them.")
    return path
