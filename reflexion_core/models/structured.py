"""Replies in JSON: the shape that is asked for, and finding it again among other text."""

import json
import re
from collections.abc import Iterator
from typing import Any

TEXT, TRUTH = {"type": "string"}, {"type": "boolean"}


def exactly(properties: dict[str, Any]) -> dict[str, Any]:
    shape = {"type": "object", "properties": properties, "required": list(properties)}
    return {**shape, "additionalProperties": False}


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    for start in re.finditer(r'\{\s*"', reply):
        try:
            yield json.JSONDecoder(strict=False).raw_decode(reply, start.start())[0]
        except (ValueError, RecursionError):
            continue
