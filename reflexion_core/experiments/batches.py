"""Playing or grading many runs, a few at a time."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from reflexion_core.config import ROLES, Config
from reflexion_core.errors import (
    BusyError,
    InputError,
    ModelError,
    StoppedError,
    StoreError,
    WorkbenchError,
)
from reflexion_core.loop import engine
from reflexion_core.loop.methods import Move
from reflexion_core.loop.moves import given_attempt, perform
from reflexion_core.loop.session import Session
from reflexion_core.models import local
from reflexion_core.records import Task, Verdict
from reflexion_core.runs import Run
from reflexion_core.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")


def default_concurrency(config: Config) -> int:
    """The built-in model serves one call at a time, and a waiting call's clock runs."""
    return 1 if any(local.is_local(config.model_for(role).name) for role in ROLES) else 4


def queued_runs(tasks: Iterable[Task], config: Config) -> list[Run]:
    """A checked run for each task; one bad task refuses them all."""
    runs = []
    for task in tasks:
        try:
            runs.append(engine.new_run(task, config, status="queued"))
        except InputError as error:
            raise InputError(f"Task {task.id}: {error}") from None
    return runs


def play_all(
    store: Store, run_ids: Sequence[str], session: Session, concurrency: int
) -> Iterator[tuple[str, WorkbenchError | None]]:
    """Finish these runs, yielding each with its fault, if any.

    A fault that would hit every run, such as a bad key, leaves the rest queued.
    """
    hopeless = threading.Event()

    def play(run_id: str) -> tuple[str, WorkbenchError | None]:
        try:
            engine.drive(store, run_id, session, when_stopped="interrupted")
        except BusyError as error:
            return run_id, error
        except WorkbenchError as error:
            if isinstance(error, StoreError) or (isinstance(error, ModelError) and error.lasting):
                hopeless.set()
            return run_id, error
        return run_id, None

    return _in_threads(play, run_ids, concurrency, session.cancel, hopeless)


def grade_all(
    given: Sequence[tuple[Run, str]], session: Session, concurrency: int
) -> Iterator[tuple[int, Verdict]]:
    """Evaluate replies without saving them, yielding each verdict with its position."""
    lasting: list[Verdict] = []

    def grade(position: int) -> tuple[int, Verdict]:
        run, completion = given[position]
        if lasting and run.task.evaluator == "judge":
            return position, lasting[0]
        move = Move("grade" if run.task.hidden_tests else "verdict", 1)
        try:
            step = perform(move, run.with_step(given_attempt(run.task, completion, 1)), session)
        except StoppedError:
            raise
        except WorkbenchError as error:
            unscored = Verdict(outcome="unscored", feedback=str(error))
            if isinstance(error, ModelError) and error.lasting:
                lasting.append(unscored)
            return position, unscored
        assert step.verdict
        return position, step.verdict

    return _in_threads(grade, range(len(given)), concurrency, session.cancel, threading.Event())


def _in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    count: int,
    cancel: threading.Event,
    start_no_more: threading.Event,
) -> Iterator[Result]:
    """Results as they finish. Daemon threads, so a stuck user function cannot block exit."""
    waiting: queue.SimpleQueue[Item] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()
    for item in items:
        waiting.put(item)

    def serve() -> None:
        try:
            while not cancel.is_set() and not start_no_more.is_set():
                try:
                    item = waiting.get_nowait()
                except queue.Empty:
                    return
                finished.put(work(item))
        except BaseException as error:
            finished.put(error)

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(min(count, len(items)))]
    for thread in threads:
        thread.start()
    try:
        while any(thread.is_alive() for thread in threads) or not finished.empty():
            try:
                # With a timeout, because Windows does not deliver Ctrl-C during a plain wait.
                result = finished.get(timeout=0.05)
            except queue.Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            yield result
    except BaseException:
        cancel.set()
        for thread in threads:
            thread.join(timeout=2)
        raise
