"""Example tasks that each come with the settings that they show off."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from reflexion_core import paths
from reflexion_core.config import Config
from reflexion_core.records import Task


@dataclass(frozen=True)
class Example:
    task: Task
    settings: dict[str, Any]


@cache
def method_examples() -> list[Example]:
    """Each sets whatever any of them sets, so that one's settings do not linger in the next."""
    path = paths.app_root() / "data" / "tasks" / "method-examples.json"
    entries = json.loads(path.read_text(encoding="utf-8"))
    usual = Config()
    reset = {name: getattr(usual, name) for entry in entries for name in entry["settings"]}
    return [Example(Task(**entry["task"]), reset | entry["settings"]) for entry in entries]
