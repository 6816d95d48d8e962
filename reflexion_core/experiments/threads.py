"""A few things at a time."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    count: int,
    cancel: threading.Event,
) -> Iterator[Result]:
    """Results as they finish. Daemon threads, so a stuck user function cannot block exit."""
    waiting: queue.SimpleQueue[Item] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()
    for item in items:
        waiting.put(item)

    def serve() -> None:
        try:
            while not cancel.is_set():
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
