"""Files of replies to grade: JSON Lines of task_id and completion."""

from dataclasses import dataclass
from pathlib import Path

from reflexion_core.errors import InputError
from reflexion_core.formats.text import json_lines
from reflexion_core.records import Task


@dataclass(frozen=True)
class GivenAttempt:
    task_id: str | int
    """As the file wrote it, so that a script can match the verdict to its line."""
    task: Task
    completion: str


def read_attempts(path: Path, tasks: list[Task]) -> list[GivenAttempt]:
    by_id = {task.id: task for task in tasks}
    attempts = []
    for place, row in json_lines(path):
        if "task_id" not in row or not isinstance(row.get("completion"), str):
            raise InputError(f'{place} needs "task_id" and a text "completion"; add them.')
        task = by_id.get(str(row["task_id"]).strip())
        if task is None:
            raise InputError(
                f"{place} names the task {row['task_id']}, which is not in the task file; "
                f"use its ids, such as {tasks[0].id}."
            )
        attempts.append(GivenAttempt(row["task_id"], task, row["completion"]))
    if not attempts:
        raise InputError(f"{path.name} holds no attempt; add one a line.")
    return attempts
