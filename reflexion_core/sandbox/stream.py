"""Splits a child's one pipe into its messages and what its code printed.

Sharing a pipe keeps the two in order, so each message knows the output that came before it.
A frame is a random token, a kind, a piece of text and a newline; `child.boot.Channel` writes them.
Code that does not know the token cannot print one.
"""

import contextlib
import json
import queue
import threading
import time
from dataclasses import dataclass
from typing import IO, Any

_MAX_FRAME_BYTES = 512
_MAX_MESSAGE_BYTES = 4_000_000
_MAX_WAITING = 100_000


@dataclass(frozen=True)
class Message:
    data: dict[str, Any]
    output: str
    """What was printed since the message before."""


class Stream:
    """Reads until the pipe closes, so that a child is never held up by its own printing."""

    def __init__(self, pipe: IO[bytes] | None, token: str, output_bytes: int) -> None:
        self.messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        """Ends with None."""
        self.last_word = ""
        """The exit code, or the limit that was reached, where the child's guard could say."""
        self._token = token.encode()
        self._half = output_bytes // 2
        self._head = self._tail = b""
        self._printed = 0
        self._message = bytearray()
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()

    def wait(self, timeout_s: float) -> None:
        self._reader.join(timeout_s)

    def take_output(self) -> str:
        """The output since the last message, without its middle if there is too much."""
        head, tail, printed = self._head, self._tail, self._printed
        self._head, self._tail, self._printed = b"", b"", 0
        cut = printed - len(head) - len(tail)
        notice = f"\n[{cut:,} bytes of output cut]\n".encode() if cut else b""
        return (head + notice + tail).decode("utf-8", "replace").replace("\r\n", "\n")

    def _read(self, pipe: IO[bytes]) -> None:
        rest = b""
        with contextlib.suppress(OSError), pipe:
            while data := pipe.read(1 << 16):
                rest = self._split(rest + data)
                if len(data) < 4096 and self._token not in data:
                    time.sleep(0.001)  # Waking us for every line would slow a printing loop.
        self._print(rest)
        self.messages.put(None)

    def _split(self, data: bytes) -> bytes:
        """Take in what is complete, and return what may be the start of a frame."""
        at = 0
        while (start := data.find(self._token, at)) >= 0:
            self._print(data[at:start])
            body = start + len(self._token)
            end = data.find(b"\n", body)
            if end < 0:
                return data[start:] if len(data) - start < _MAX_FRAME_BYTES else b""
            self._frame(data[body : body + 1], data[body + 1 : end])
            at = end + 1
        held = max(at, len(data) - len(self._token), data.rfind(b"\n") + 1)
        self._print(data[at:held])
        return data[held:]

    def _print(self, data: bytes) -> None:
        self._printed += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-self._half :]

    def _frame(self, kind: bytes, text: bytes) -> None:
        if kind == b"!":
            self.last_word = text.decode("ascii", "replace")
            return
        if len(self._message) < _MAX_MESSAGE_BYTES:
            self._message += text
        if kind == b".":
            with contextlib.suppress(ValueError, RecursionError):
                data = json.loads(self._message)
                if isinstance(data, dict) and self.messages.qsize() < _MAX_WAITING:
                    self.messages.put(Message(data, self.take_output()))
            self._message.clear()
