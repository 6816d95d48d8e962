"""The program that tries the guards, on a file that the app made for the purpose."""

import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any


def main(payload: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
    # A sandbox in which ordinary work fails is no use either; that shows as a crash.
    Path("inside").write_bytes(b"ok")
    thread = threading.Thread()
    thread.start()
    thread.join()

    outside = Path(payload["outside"])
    forbidden: dict[str, Callable[[], object]] = {
        "read other files": outside.read_bytes,
        "write other files": lambda: outside.write_bytes(b"x"),
        "use the network": _bind_loopback,
    }
    send({"allowed": [name for name, action in forbidden.items() if _works(action)]})


def _bind_loopback() -> None:
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))


def _works(action: Callable[[], object]) -> bool:
    try:
        action()
    except OSError:
        return False
    return True
