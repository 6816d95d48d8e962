"""Task files: JSON Lines, one task a line."""

from pathlib import Path
from typing import Any

from reflexion_core.errors import InputError
from reflexion_core.formats.text import json_lines
from reflexion_core.records import Task


def read_tasks(path: Path) -> list[Task]:
    tasks: dict[str, Task] = {}
    for place, row in json_lines(path):
        fields = {k: _text(v) for k, v in row.items() if k in Task.model_fields and v is not None}
        try:
            task = Task(**{"id": str(len(tasks) + 1), **fields})
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if task.id in tasks:
            raise InputError(f"{place} repeats the id {task.id}; give each task its own.")
        tasks[str(task.id)] = task
    if not tasks:
        raise InputError(f"{path.name} holds no task; add one a line.")
    return list(tasks.values())


def _text(value: Any) -> Any:
    if isinstance(value, list):
        return [_text(item) for item in value]
    return str(value) if isinstance(value, int) else value
