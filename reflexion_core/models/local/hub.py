"""Requests to Hugging Face.

huggingface_hub only supplies the user's token here. Its downloads cannot be cancelled or resumed
by another process, and its requests describe the user's environment.
"""

import contextlib
import os
import queue
import re
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import httpx

from reflexion_core.errors import InputError, ModelError, StoppedError
from reflexion_core.models.local import names

_T = TypeVar("_T")


class HubDownError(ModelError):
    """A fault that may pass: no connection, a cut one, or an overloaded hub."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Could not download from {names.hub_host()} ({cause}). Check the connection and "
            "try again; what has arrived is kept.",
            lasting=True,
        )


@dataclass(frozen=True)
class RemoteFile:
    repo: str
    revision: str
    name: str
    size: int
    sha256: str | None


class Hub:
    """A connection to the hub. Every wait on it ends as soon as `cancel` is set."""

    def __init__(self, cancel: threading.Event) -> None:
        if _is_set("HF_HUB_OFFLINE"):
            raise ModelError(
                "The model cannot be downloaded while HF_HUB_OFFLINE is set. Unset it, or give "
                "the path of a .gguf file.",
                lasting=True,
            )
        self._cancel = cancel
        timeout_s = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "")
        try:
            self._client = httpx.Client(
                auth=_TokenWhenRefused(),
                # Sizes and ranges count the file's own bytes, not compressed ones.
                headers={"Accept-Encoding": "identity", "User-Agent": "reflexion-workbench"},
                timeout=httpx.Timeout(int(timeout_s) if timeout_s.isdecimal() else 30, connect=15),
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise ModelError(
                f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
                lasting=True,
            ) from None

    def close(self) -> None:
        self._client.close()

    def find(self, repo: str, revision: str, name: str) -> RemoteFile | None:
        """The file's size and checksum at a fixed commit, or None if there is no such file."""

        def ask() -> Iterator[httpx.Response]:
            response = self._client.head(_url(repo, revision, name))
            for _ in range(5):
                # The hub describes a large file as it redirects to storage, whose own etag looks
                # like a SHA-256 and is not one.
                if response.next_request is None or "X-Linked-Size" in response.headers:
                    break
                # The token is for the hub alone, and a redirect can lead anywhere.
                on_hub = str(response.next_request.url).startswith(f"{names.hub_address()}/")
                auth = _TokenWhenRefused() if on_hub else httpx.Auth()
                response = self._client.send(response.next_request, auth=auth)
            yield response

        (response,) = self._in_background(ask)
        if response.status_code == 404:
            return None
        _check(response, repo)
        headers = response.headers
        size = headers.get("X-Linked-Size") or headers.get("Content-Length", "")
        if not size.isdecimal():
            raise HubDownError(f"it gave no size for {name}")
        etag = (headers.get("X-Linked-Etag") or headers.get("ETag", "")).strip('"')
        commit = headers.get("X-Repo-Commit", "")
        return RemoteFile(
            repo=repo,
            revision=commit if re.fullmatch("[0-9a-f]{40}", commit) else revision,
            name=name,
            size=int(size),
            sha256=etag if re.fullmatch("[0-9a-f]{64}", etag) else None,
        )

    def read(self, file: RemoteFile) -> bytes:
        """The whole of a small file."""
        return b"".join(chunk for _, chunk in self.stream(file, 0))

    def stream(self, file: RemoteFile, start: int) -> Generator[tuple[int, bytes]]:
        """Offsets and their bytes, from `start` if the server allows it and else from 0."""

        def receive() -> Iterator[tuple[int, bytes]]:
            url = _url(file.repo, file.revision, file.name)
            headers = {"Range": f"bytes={start}-"} if start else {}
            # httpx drops the token when a redirect leaves the hub.
            with self._client.stream("GET", url, headers=headers, follow_redirects=True) as reply:
                _check(reply, file.repo)
                offset = start if reply.status_code == 206 else 0
                for chunk in reply.iter_bytes():
                    yield offset, chunk
                    offset += len(chunk)

        return self._in_background(receive)

    def _in_background(self, produce: Callable[[], Iterator[_T]]) -> Generator[_T]:
        """Iterate on another thread, because a stalled socket cannot be interrupted."""
        items: queue.Queue[_T | Exception | None] = queue.Queue(maxsize=64)
        abandoned = threading.Event()

        def work() -> None:
            try:
                for item in produce():
                    items.put(item)
                    if abandoned.is_set():
                        return
                items.put(None)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                items.put(HubDownError(_cause(error)))
            except Exception as error:
                items.put(error)

        threading.Thread(target=work, name="model-download", daemon=True).start()
        try:
            while not self._cancel.is_set():
                try:
                    item = items.get(timeout=0.1)
                except queue.Empty:
                    continue
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
            raise StoppedError
        finally:
            abandoned.set()
            # Frees the thread if it is waiting for room.
            with contextlib.suppress(queue.Empty):
                while True:
                    items.get_nowait()


class _TokenWhenRefused(httpx.Auth):
    """Public models need no token, so it is sent only once the hub has refused without it."""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        response = yield request
        if response.status_code in (401, 403) and not _is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN"):
            from huggingface_hub import get_token

            if token := get_token():
                request.headers["Authorization"] = f"Bearer {token}"
                yield request


def _url(repo: str, revision: str, name: str) -> str:
    return f"{names.hub_address()}/{repo}/resolve/{revision}/{quote(name)}"


def _check(response: httpx.Response, repo: str) -> None:
    if response.headers.get("X-Error-Code") == "GatedRepo":
        raise InputError(
            f"{repo} is gated. Accept its terms at {names.hub_host()}/{repo} and set HF_TOKEN "
            "to a token of that account."
        )
    if response.status_code in (401, 403):
        raise InputError(
            f"{names.hub_host()} has no repository {repo} that you may read. Check the "
            "spelling, or set HF_TOKEN if it is private."
        )
    if response.is_error:
        raise HubDownError(f"it answered {response.status_code} {response.reason_phrase}")


def _cause(error: Exception) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "it stopped answering"
    if isinstance(error, httpx.ConnectError | httpx.InvalidURL | httpx.UnsupportedProtocol):
        return str(error).rstrip(".")
    # The text of other errors can quote a header, and so the token.
    return "the connection broke"


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").upper() in ("1", "ON", "YES", "TRUE")
