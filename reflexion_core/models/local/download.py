"""Fetch one large file, continuing what an earlier try left, and verify it."""

import contextlib
import hashlib
import threading
from collections.abc import Callable
from pathlib import Path

from reflexion_core.errors import ModelError, StoppedError
from reflexion_core.models.local.hub import Hub, HubDownError, RemoteFile

# One pause for each further try that follows a try without headway.
_PAUSES_S = (0.5, 2.0)


def fetch(
    hub: Hub,
    file: RemoteFile,
    target: Path,
    on_bytes: Callable[[int], None],
    on_check: Callable[[], None],
    cancel: threading.Event,
) -> None:
    """Make `target` a verified copy of the file. Whatever is there counts as its beginning."""
    # Bytes left by a crash may be wrong, which is worth one fresh start.
    for _ in range(2 if size_on_disk(target) else 1):
        _complete(hub, file, target, on_bytes, cancel)
        on_check()
        if _is_intact(file, target, cancel):
            return
        target.unlink()
    raise ModelError(
        f"{file.name} of {file.repo} arrived damaged and was deleted. Try again, on another "
        "network if it happens twice.",
        lasting=True,
    )


def size_on_disk(path: Path) -> int:
    """The size of a file that may not exist yet."""
    return path.stat().st_size if path.exists() else 0


def _complete(
    hub: Hub,
    file: RemoteFile,
    target: Path,
    on_bytes: Callable[[int], None],
    cancel: threading.Event,
) -> None:
    target.touch()
    furthest = size_on_disk(target)
    pauses_s = iter(_PAUSES_S)
    while size_on_disk(target) < file.size:
        try:
            _append(hub, file, target, on_bytes)
        except HubDownError:
            if size_on_disk(target) > furthest:
                furthest, pauses_s = size_on_disk(target), iter(_PAUSES_S)
            pause_s = next(pauses_s, None)
            if pause_s is None:
                raise
            if cancel.wait(pause_s):
                raise StoppedError from None


def _append(hub: Hub, file: RemoteFile, target: Path, on_bytes: Callable[[int], None]) -> None:
    end = size_on_disk(target)
    with target.open("ab") as output, contextlib.closing(hub.stream(file, end)) as chunks:
        for offset, chunk in chunks:
            if offset != end:
                # The server ignored the range and began again.
                output.truncate(offset)
            output.write(chunk)
            end = offset + len(chunk)
            if end > file.size:
                return
            on_bytes(end)
    if end < file.size:
        raise HubDownError("the file ended early")


def _is_intact(file: RemoteFile, target: Path, cancel: threading.Event) -> bool:
    if size_on_disk(target) != file.size:
        return False
    if file.sha256 is None:
        return True
    digest = hashlib.sha256()
    with target.open("rb") as source:
        while block := source.read(2**22):
            if cancel.is_set():
                raise StoppedError
            digest.update(block)
    return digest.hexdigest() == file.sha256
