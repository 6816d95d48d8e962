"""Put a hub model in the cache. Its file appears in one rename, so a file there is whole."""

import contextlib
import errno
import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from reflexion_core import paths
from reflexion_core.errors import InputError, StoppedError, StoreError
from reflexion_core.models.local import download, header, plan, sizes
from reflexion_core.models.local.hub import Hub, RemoteFile
from reflexion_core.models.local.names import HubModel

Progress = Callable[[str, float | None], None]

_SPARE_BYTES = 100 * 10**6
_REPORT_EVERY_S = 0.1


def install(model: HubModel, progress: Progress, cancel: threading.Event) -> None:
    """Install the model, or wait for whoever is already doing so."""
    work = model.path.with_suffix(".partial")
    try:
        if model.path.is_file() and not work.exists():
            return
        with _only_installer(model, progress, cancel):
            if not model.path.is_file():
                _build(model, work, progress, cancel)
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        raise StoreError(
            f"Cannot write {model.label} to {paths.cache()} ({cause}). Make room or allow "
            "writing there, or set REFLEXION_CACHE to another folder."
        ) from None
    progress(f"{model.label} is ready", 1.0)


@contextlib.contextmanager
def _only_installer(model: HubModel, progress: Progress, cancel: threading.Event) -> Iterator[None]:
    model.path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(model.path.with_suffix(".lock"))
    while True:
        if cancel.is_set():
            raise StoppedError
        try:
            lock.acquire(timeout=0.2)
            break
        except filelock.Timeout:
            progress(f"Waiting for another download of {model.label}", None)
    try:
        yield
    finally:
        lock.release()


def _build(model: HubModel, work: Path, progress: Progress, cancel: threading.Event) -> None:
    progress(f"Looking up {model.label}", None)
    planned = plan.make(model, cancel)
    targets = {file: work / _partial_name(file) for file in planned.weights}
    work.mkdir(exist_ok=True)
    for leftover in set(work.iterdir()) - set(targets.values()):
        leftover.unlink()

    missing = planned.download_bytes - sum(map(download.size_on_disk, targets.values()))
    _check_space(model, work, missing + (0 if model.file else planned.installed_bytes))
    _download(model, targets, progress, cancel)
    try:
        if model.file:
            (result,) = targets.values()
            _check_gguf(model, result)
        else:
            result = work / "converting"
            _convert(model, planned, list(targets.values()), result, progress, cancel)
    except InputError:
        # Trying again would not help, so gigabytes are not left waiting for it.
        shutil.rmtree(work, ignore_errors=True)
        raise
    # Otherwise a power cut could leave the final name on an unwritten file.
    with result.open("r+b") as file:
        os.fsync(file.fileno())
    result.replace(model.path)


def _partial_name(file: RemoteFile) -> str:
    """Changes with the content, so that two versions are never joined into one file."""
    identity = f"{file.name} {file.size} {file.sha256 or file.revision}"
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _check_space(model: HubModel, folder: Path, size: int) -> None:
    needed, free = size + _SPARE_BYTES, shutil.disk_usage(folder).free
    if free < needed:
        raise StoreError(
            f"Installing {model.label} needs {sizes.describe(needed)} in {paths.cache()}, and "
            f"{sizes.describe(free)} is free. Make room, or set REFLEXION_CACHE to a folder on "
            "another disk."
        )


def _download(
    model: HubModel, targets: dict[RemoteFile, Path], progress: Progress, cancel: threading.Event
) -> None:
    total = sum(file.size for file in targets)
    finished, reported_at = 0, -_REPORT_EVERY_S

    def on_bytes(count: int) -> None:
        nonlocal reported_at
        done = finished + count
        if done == total or time.monotonic() - reported_at >= _REPORT_EVERY_S:
            reported_at = time.monotonic()
            progress(f"Downloading {model.label}: {sizes.describe_part(done, total)}", done / total)

    def on_check() -> None:
        progress(f"Checking the download of {model.label}", None)

    with contextlib.closing(Hub(cancel)) as hub:
        for file, target in targets.items():
            download.fetch(hub, file, target, on_bytes, on_check, cancel)
            finished += file.size


def _check_gguf(model: HubModel, path: Path) -> None:
    try:
        header.read(path)
    except InputError:
        raise InputError(
            f"{model.file} in {model.repo} is not a GGUF model. Choose another file."
        ) from None


def _convert(
    model: HubModel,
    planned: plan.Plan,
    weights: list[Path],
    output: Path,
    progress: Progress,
    cancel: threading.Event,
) -> None:
    from reflexion_core.models.local.convert import convert

    def on_fraction(fraction: float) -> None:
        progress(f"Converting {model.label}", fraction)

    convert(model.repo, planned.small_files, weights, output, on_fraction, cancel)
