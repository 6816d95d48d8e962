"""The guard where there is no supervisor: macOS, and systems with no isolation.

It needs nothing that Windows lacks, and adds what each system offers.
"""

import contextlib
import faulthandler
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reflexion_core.sandbox.child.folder import remove_folder, too_full

_WATCH_S = 0.1
_SPARE_S = 10


def guard(request: dict[str, Any], lifeline: int, last_word: Callable[[str], None]) -> None:
    limits, folder = request["limits"], Path(request["folder"])
    if sys.platform == "win32":
        _join_job(limits)
    else:
        _set_rlimits(limits)
    # This timer needs no interpreter lock, so it ends even code that starves the threads below.
    faulthandler.dump_traceback_later(limits["timeout_s"] + _SPARE_S, exit=True)

    def end() -> None:
        os.chdir(folder.parent)
        remove_folder(folder)
        if sys.platform != "win32" and hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(0, 9)
        os._exit(1)

    def end_with_the_app() -> None:
        with contextlib.suppress(OSError):
            os.read(lifeline, 1)
        end()

    def watch() -> None:
        while True:
            time.sleep(_WATCH_S)
            if _peak_memory_mb() > limits["memory_mb"]:
                last_word("memory")
                end()
            if too_full(folder, limits["folder_mb"]):
                last_word("disk")
                end()

    for target in (end_with_the_app, watch):
        threading.Thread(target=target, daemon=True).start()


def _peak_memory_mb() -> float:
    """Only macOS needs watching, because it does not enforce its memory rlimits."""
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return 0


def _set_rlimits(limits: dict[str, Any]) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits["file_mb"] << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (limits["memory_mb"] << 20,) * 2)


def _join_job(limits: dict[str, Any]) -> None:
    """Join a Windows job that has limits and ends its processes when this one ends."""
    if sys.platform == "win32":
        import ctypes
        import struct

        active_processes, job_memory, kill_on_close = 0x8, 0x200, 0x2000
        extended_limits = 9
        information = struct.pack(
            "qqINNINII0q6QNNNN",  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
            *(0, 0, active_processes | job_memory | kill_on_close, 0, 0, limits["processes"]),
            *(0,) * 10,
            *(limits["memory_mb"] << 20, 0, 0),
        )
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        kernel.SetInformationJobObject(job, extended_limits, information, len(information))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))  # -1 is this process.
