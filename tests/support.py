import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def skip_outside_ci(reason):
    """A missing browser or network excuses a test on a laptop, never in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def cases(name):
    lines = (ROOT / "tests" / "cases" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, lines)]
