"""Limits a Linux process to the files it is given, and takes root's powers from it."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

# The same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_SET_NO_NEW_PRIVS = 38

# Made on loading, which a warm parent does once for all its forks.
_LIBC = ctypes.CDLL(None, use_errno=True)
_FUNCTIONS = {name: getattr(_LIBC, name) for name in ("syscall", "prctl", "capset")}
_CAPABILITIES_V3 = ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0))


def call(purpose: str, function: str, *arguments: int | bytes) -> int:
    """Call libc, raising OSError on failure."""
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = _FUNCTIONS[function](*values)
    if result < 0:
        raise OSError(f"{purpose}: {os.strerror(ctypes.get_errno())}")
    return result


def drop_privileges() -> None:
    """Give up all capabilities, for good: not even running a program as root restores them."""
    call("cannot refuse new privileges", "prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("cannot drop capabilities", "capset", ctypes.addressof(_CAPABILITIES_V3), bytes(24))


def abi_version() -> int:
    return call("the kernel has no Landlock", "syscall", _CREATE_RULESET, 0, 0, 1)


def restrict_files(folder: Path, readable: Sequence[str], private: Sequence[str]) -> None:
    """Allow anything in `folder`, and reading in `readable` except for `private`."""
    abi = abi_version()
    # Later versions know more rights. On earlier ones, seccomp closes the same doors.
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    tcp, signals_and_sockets = (3 if abi >= 4 else 0), (3 if abi >= 6 else 0)
    attributes = struct.pack("QQQ", handled, tcp, signals_and_sockets)
    ruleset = call("no Landlock rules", "syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    _allow(ruleset, folder, handled & ~_MAKE_DEVICES & ~_EXECUTE)
    _allow(ruleset, os.devnull, _READ_FILE | _WRITE_FILE)
    hidden = [Path(path) for path in private]
    for root in readable:
        for path, rights in _read_rules(Path(root), hidden) if hidden else [(root, _READ)]:
            _allow(ruleset, path, rights)
    call("cannot apply Landlock", "syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _read_rules(path: Path, hidden: list[Path]) -> Iterator[tuple[Path, int]]:
    """Landlock cannot deny, so a hidden folder is left out by allowing all its neighbours."""
    if path in hidden:
        return
    if not any(path in folder.parents for folder in hidden):
        yield path, _READ
    elif path.is_dir():
        yield path, _READ_DIR
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _read_rules(child, hidden)


def _allow(ruleset: int, path: Path | str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
    except FileNotFoundError:
        return  # Removed since the app listed it.
    try:
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        rule = struct.pack("=Qi", rights if is_folder else rights & _FILE_RIGHTS, descriptor)
        call("cannot add a Landlock rule", "syscall", _ADD_RULE, ruleset, 1, rule, 0)
    finally:
        os.close(descriptor)
