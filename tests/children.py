"""Real child processes that start at once, because they are forked from a warm parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType, SimpleNamespace

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


class Child:
    """Calls a module-level function with this process's environment and working folder."""

    def __init__(self, function, *args):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.warm"])
        # Pipes and not files, which a child with a full disk could not write.
        self._out, out = context.Pipe(duplex=False)
        self._err, err = context.Pipe(duplex=False)
        self.process = context.Process(
            target=_begin, args=(dict(os.environ), out, err, function, args), daemon=True
        )
        # The child would run the main module again, which after an AppTest is the app.
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
            self.process.start()
        out.close()
        err.close()

    def wait(self, timeout_s=120):
        """The exit status, which is minus the signal's number after a kill, and the output."""
        with ThreadPoolExecutor(2) as pool:
            texts = pool.map(_drain, [self._out, self._err])
            self.process.join(timeout_s)
            self.process.kill()
            out, err = texts
        return SimpleNamespace(status=self.process.exitcode, out=out, err=err)


def command(*words):
    from reflexion_core.cli import main

    return main([str(word) for word in words])


def limit_file_size(size, *, fatal=False):
    """From now on a write past this size fails or, if fatal, ends the process on the spot."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def obey_permissions():
    """Root may write anywhere, so it gives up its capabilities."""
    if os.geteuid() == 0:
        version_3_of_this_thread, none = (ctypes.c_uint32 * 2)(0x20080522, 0), bytes(24)
        assert ctypes.CDLL(None).capset(version_3_of_this_thread, none) == 0


def _begin(environment, out, err, function, args):
    os.environ.clear()
    os.environ.update(environment)
    for number, name, pipe in ((1, "stdout", out), (2, "stderr", err)):
        os.dup2(pipe.fileno(), number)
        setattr(sys, name, os.fdopen(number, "w", encoding="utf-8", closefd=False))
    sys.exit(function(*args))


def _drain(pipe):
    with pipe, open(pipe.fileno(), encoding="utf-8", closefd=False) as text:
        return text.read()
