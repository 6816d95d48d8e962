"""Keeping a model's action to one move in the game."""

import re

_LONGEST = 120
# They reach the interpreter and not the story: files, restarts, undoing, repeats, and TextWorld's
# own switches, which would show hidden state or change what the engine reads back.
_OUTSIDE_THE_STORY = re.compile(
    r"(save|restore|load|restart|quit|q|die|undo|oops|o|again|g|(un|no)?script|transcrip\w*|verify|version"
    r"|record\w*|replay|(super)?brie\w*|verbose|long|short|normal|notify|pronouns|nouns"
    r"|print|enable|disable|restrict|tw-\S*)( |$)"
)


def tidy(action: str) -> str:
    """Lower case, without the prompt sign, quotes and full stop that models add."""
    lines = (" ".join(line.split()) for line in action.lower().splitlines())
    return "\n".join(filter(None, lines)).lstrip(">\"'`* ").rstrip(".!\"'`* ")


def refusal(command: str) -> str:
    """Why a tidied command is not passed to the engine, as an observation; or else ""."""
    if not command:
        return "Give a command."
    if re.search(r"[\n.,;]|\bthen\b", command):
        return "Give one command at a time."
    # A backslash starts one of the interpreter's own commands.
    if len(command) > _LONGEST or not re.fullmatch(r"[a-z0-9][a-z0-9 '/-]*", command):
        return "Give a short command in plain words."
    if _OUTSIDE_THE_STORY.match(command):
        return "That command is not part of this game."
    return ""
