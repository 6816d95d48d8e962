"""From flags to a configuration, tasks and a session that is ready to work."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reflexion_core import sandbox
from reflexion_core.cli.output import Progress, complain
from reflexion_core.config import ROLES, Config, Role
from reflexion_core.errors import DownloadNeededError, InputError
from reflexion_core.evaluators import TITLES
from reflexion_core.evaluators.judge import small_judge_warning
from reflexion_core.formats.tasks import read_tasks
from reflexion_core.formats.text import read_text
from reflexion_core.loop.session import EVERY_KIND, Session
from reflexion_core.records import StepKind, Task
from reflexion_core.runs import Run
from reflexion_core.store import Store


def config_changes(args: Namespace, store: Store) -> dict[str, Any]:
    """What the flags change in a stored or default configuration."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    changes = {
        name: read_text(value).rstrip("\n") if isinstance(value, Path) else value
        for name, value in given.items()
        if name in Config.model_fields
    }
    for role in ROLES:
        own = {f: given[f"{role}_{f}"] for f in Role.model_fields if f"{role}_{f}" in given}
        if own:
            changes[role] = own
    if ":" in given.get("evaluator", ""):
        changes["evaluator_function"] = args.evaluator
    if args.config:
        named = store.settings.config(args.config).overridden(changes)
        return {name: value for name, value in named if value or not name.endswith("_function")}
    return changes


def new_config(args: Namespace, store: Store) -> Config:
    return store.settings.defaults().overridden(config_changes(args, store))


def chosen_tasks(args: Namespace) -> list[Task]:
    shared = {name: getattr(args, name) for name in ("match", "rubric", "threshold")}
    if args.evaluator in TITLES:
        shared["evaluator"] = args.evaluator
    elif args.evaluator and ":" not in args.evaluator:
        raise InputError(
            f"There is no evaluator '{args.evaluator}'; use exact, tests, judge or module:function."
        )
    changes = {name: value for name, value in shared.items() if value is not None}
    return [task.replace(**changes) for task in read_tasks(args.tasks)]


def ready_session(
    args: Namespace, runs: Iterable[Run], kinds: Iterable[StepKind] = EVERY_KIND
) -> Session:
    """Check everything that these runs need before the first of them spends anything."""
    if args.allow_unisolated:
        sandbox.agree()
    session = Session(allow_download=args.yes)
    distinct = {
        (run.task.evaluator, bool(run.task.hidden_tests), run.config.model_dump_json()): run
        for run in runs
    }
    warnings = set()
    for run in distinct.values():
        _prepare(session, run, kinds)
        if run.task.evaluator == "judge":
            warnings.add(small_judge_warning(run.config))
        if (
            run.task.evaluator == "tests" or run.task.hidden_tests
        ) and not sandbox.status().isolated:
            warnings.add("Generated code runs without isolation, with your own rights.")
    for warning in filter(None, warnings):
        complain(warning)
    return session


def _prepare(session: Session, run: Run, kinds: Iterable[StepKind]) -> None:
    try:
        with Progress() as progress:
            Session(allow_download=session.allow_download, on_wait=progress.show).prepare(
                run.task, run.config, kinds
            )
    except DownloadNeededError as error:
        if not (sys.stdin and sys.stdin.isatty() and _agrees(error.question)):
            raise
        session.allow_download = True
        _prepare(session, run, kinds)


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
