"""Keeping a model's <think> text apart from its answer."""

import re

# A tag in a code fence or right after a quote is part of the answer.
_TOKEN = re.compile(r"```|(?:(?<![\"'`])|(?<=```))</?(?:think|thinking)>", re.IGNORECASE)


def split_reasoning(reply: str) -> tuple[str, str]:
    """The answer and the reasoning. Handles a block cut off, or opened by the chat template."""
    answer: list[str] = []
    reasoning: list[str] = []
    start, thinking, fenced = 0, False, False
    for token in _TOKEN.finditer(reply):
        if token[0] == "```":
            fenced = not fenced and not thinking
            continue
        closing = token[0].startswith("</")
        if fenced or (thinking and not closing) or (closing and not thinking and reasoning):
            continue
        (reasoning if closing else answer).append(reply[start : token.start()])
        start, thinking = token.end(), not closing
    if start == 0:
        return reply, ""
    (reasoning if thinking else answer).append(reply[start:])
    return "".join(answer).lstrip("\r\n").rstrip(), "\n".join(reasoning).strip()
