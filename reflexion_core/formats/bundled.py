"""What ships in data/: example tasks and recorded runs."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from reflexion_core import paths
from reflexion_core.config import Config
from reflexion_core.formats.tasks import read_tasks
from reflexion_core.loop.methods import settled
from reflexion_core.records import Step, Task
from reflexion_core.runs import Run

SUITES = ("short-tasks", "examples", "text-worlds")


def suite_path(path: Path) -> Path:
    """A bundled suite's name stands for its file, unless the user has a file of that name."""
    if str(path) in SUITES and not path.is_file():
        return suite_file(str(path))
    return path


@cache
def examples() -> list[Task]:
    return read_tasks(suite_file("examples"))


@cache
def recordings() -> list[Run]:
    return [_read_recording(path) for path in sorted(_recordings_folder().glob("*.json"))]


def write_recording(run: Run, name: str) -> Path:
    """Save a finished run, unchanged, among the recordings."""
    document = {
        "id": run.id,
        "created_at": run.created_at,
        "task": run.task.model_dump(mode="json", exclude_none=True),
        "config": run.config.model_dump(mode="json"),
        "steps": [step.model_dump(mode="json") for step in run.steps],
    }
    path = _recordings_folder() / f"{name}.json"
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    return path


def _read_recording(path: Path) -> Run:
    document = json.loads(path.read_text(encoding="utf-8"))
    run = Run(
        id=document["id"],
        created_at=document["created_at"],
        task=Task(**document["task"]),
        config=Config(**document["config"]),
        steps=tuple(Step(**step) for step in document["steps"]),
    )
    return settled(replace(run, recorded=True), "paused")


def suite_file(name: str) -> Path:
    return paths.app_root() / "data" / "tasks" / f"{name}.jsonl"


def _recordings_folder() -> Path:
    return paths.app_root() / "data" / "demos"
