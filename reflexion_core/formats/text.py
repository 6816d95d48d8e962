"""Reading a user's text file, however it was saved."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reflexion_core.errors import InputError


def read_text(path: Path) -> str:
    try:
        data = path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object with its place, for messages. A decimal stays the text it was."""
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path.name}, line {number}"
        try:
            value = json.loads(line, parse_float=str)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or too deeply nested")
            raise InputError(f"{place} is not JSON ({cause}); write one object a line.") from None
        if not isinstance(value, dict):
            raise InputError(f"{place} is not a JSON object; write one object a line.")
        yield place, value
