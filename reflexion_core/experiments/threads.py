"""A few things at a time."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    count: int,
    cancel: threading.Event,
) -> Iterator[Result]:
    """Results as they finish. After an exception nothing new starts, and what has started ends.

    The threads are daemons, so that a stuck user function cannot block exit.
    """
    waiting: queue.SimpleQueue[Item] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Result] = queue.SimpleQueue()
    errors: list[BaseException] = []
    for item in items:
        waiting.put(item)

    def serve() -> None:
        while not cancel.is_set() and not errors:
            try:
                item = waiting.get_nowait()
            except queue.Empty:
                return
            try:
                finished.put(work(item))
            except BaseException as error:
                errors.append(error)

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(min(count, len(items)))]
    for thread in threads:
        thread.start()
    try:
        while any(thread.is_alive() for thread in threads) or not finished.empty():
            # With a timeout, because Windows does not deliver Ctrl-C during a plain wait.
            with suppress(queue.Empty):
                yield finished.get(timeout=0.02)
    except BaseException:
        cancel.set()
        for thread in threads:
            thread.join(timeout=2)
        raise
    if errors:
        raise errors[0]
