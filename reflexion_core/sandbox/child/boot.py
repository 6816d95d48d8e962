"""The child's first code: read the request, put the guards up, then run the program."""

import builtins
import io
import marshal
import os
import sys
from json.encoder import encode_basestring_ascii
from os import _exit, getpid, write
from types import CodeType, ModuleType
from typing import Any

# Ours alone, so that code which replaces a builtin does not break the functions below.
_BUILTINS = globals()["__builtins__"] = dict(vars(builtins))

# With its token a frame stays under 512 bytes, which every system writes to a pipe in one piece.
_PIECE = 450
_FORKER = "reflexion_core.sandbox.child.forker"


class Channel:
    """Writes the frames that `sandbox.stream` reads."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._pipe = os.dup(1)  # Still ours if the code closes or redirects its output.
        self._owner = getpid()

    def open(self) -> None:
        self._owner = getpid()
        self.send({"pid": self._owner})

    def send(self, message: dict[str, Any]) -> None:
        if getpid() != self._owner:
            _exit(0)  # The code forked, and its copy has come back to us.
        for stream in (sys.__stdout__, sys.__stderr__):
            try:
                if stream:
                    stream.flush()
            except Exception:
                pass
        text = _json(message)
        for start in range(0, len(text), _PIECE):
            self._frame("+" if start + _PIECE < len(text) else ".", text[start : start + _PIECE])

    def last_word(self, word: str) -> None:
        self._frame("!", word)

    def _frame(self, kind: str, text: str) -> None:
        write(self._pipe, f"{self._token}{kind}{text}\n".encode("ascii"))


def main() -> None:
    setup = _read()
    for name in ("LD_LIBRARY_PATH", "LD_BIND_NOW"):
        os.environ.pop(name, None)
    _limit_imports(setup["packages"])
    guards, program = _load(setup["guards"]), _load(setup["program"])
    # A warm parent stays in `serve`, and only its forks go on.
    app_ended = sys.modules[_FORKER].serve(*map(int, sys.argv[1:])) if sys.argv[1:] else None

    request = _read() | {"app_ended": app_ended}
    os.chdir(request["folder"])
    for name, value in request["environment"].items():  # `update` is slower in a fork.
        os.environ[name] = value
    channel = Channel(request["token"])
    # The app holds the other end open for as long as it wants us to live.
    lifeline = os.dup(0)
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)

    guards.guard(request, lifeline, channel.last_word)

    if isinstance(sys.stdout, io.TextIOWrapper):
        # By lines, so that what was printed before a hang is not lost with the process.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    channel.open()
    program.main(request["payload"], channel.send)


def _read() -> Any:
    return marshal.loads(marshal.load(sys.stdin.buffer))


def _limit_imports(packages: tuple[str, ...]) -> None:
    """Keep the standard library and installed packages; drop editable installs' folders."""
    standard = []
    for entry in sys.path:
        if os.path.realpath(entry) in packages:
            break
        standard.append(entry)
    added = [entry for entry in sys.path if entry.startswith(packages)]
    sys.path[:] = dict.fromkeys([*standard, *packages, *added])


def _load(modules: list[tuple[str, CodeType]]) -> ModuleType:
    for name, code in modules:
        module = sys.modules[name] = ModuleType(name)
        vars(module)["__builtins__"] = _BUILTINS
        exec(code, vars(module))
    return module


def _json(value: Any) -> str:
    """The json module would look up builtins that the code may have replaced."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    return "null" if value is None else str(value).lower()


if __name__ == "__main__":
    main()
