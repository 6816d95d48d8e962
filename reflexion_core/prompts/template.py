"""Plain-text templates: `{name}` and `{{ name }}` insert a variable, and nothing else does."""

import difflib
import re
from collections.abc import Collection, Mapping

from reflexion_core.errors import InputError

_NAME = r"[^\W\d]\w*"
_PLACEHOLDER = re.compile(
    rf"(?P<escape>\\)?(?:\{{\{{[ \t]*(?P<spaced>{_NAME})[ \t]*\}}\}}|\{{(?P<plain>{_NAME})\}})"
)

# The names that published reflection prompts use.
ALIASES = {
    "task_description": "task",
    "past_trajectory": "trajectory",
    "evaluator_feedback": "feedback",
    "error": "feedback",
    "previous_reflections": "reflections",
}


def placeholders(template: str) -> set[str]:
    """The variables that a template inserts, with aliases resolved."""
    return {ALIASES.get(name, name) for name in _names_as_typed(template)}


def check_names(template: str, known: Collection[str], title: str) -> None:
    """Raise InputError for the first placeholder that is not known."""
    spellings = [*known, *(alias for alias, name in ALIASES.items() if name in known)]
    for name in _names_as_typed(template):
        if name in spellings:
            continue
        nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
        choices = ", ".join(f"{{{choice}}}" for choice in nearest or known)
        advice = f"did you mean {choices}?" if nearest else f"use one of {choices}."
        raise InputError(
            f"The {title} has an unknown placeholder {{{name}}}; {advice} "
            f"To keep it as text, write \\{{{name}}}."
        )


def render(template: str, variables: Mapping[str, str]) -> str:
    """Fill a checked template in one pass, so inserted text is never expanded again."""

    def fill(match: re.Match[str]) -> str:
        if match["escape"]:
            return match[0][1:]
        name = match["spaced"] or match["plain"]
        return variables[ALIASES.get(name, name)]

    return _PLACEHOLDER.sub(fill, template)


def as_format_string(template: str) -> str:
    """The same template for Python's str.format."""

    def convert(match: re.Match[str]) -> str:
        name = match["spaced"] or match["plain"]
        if name and not match["escape"]:
            return f"{{{ALIASES.get(name, name)}}}"
        return match[0].removeprefix("\\").replace("{", "{{").replace("}", "}}")

    return re.sub(f"{_PLACEHOLDER.pattern}|[{{}}]", convert, template)


def without_empty_paragraphs(template: str, variables: Mapping[str, str]) -> str:
    """Drop each paragraph whose placeholders are all empty, heading and all."""

    def has_content(paragraph: str) -> bool:
        names = placeholders(paragraph)
        return not names or any(variables[name] for name in names)

    return "\n\n".join(filter(has_content, re.split(r"\r?\n[ \t]*\r?\n", template)))


def _names_as_typed(template: str) -> list[str]:
    return [m["spaced"] or m["plain"] for m in _PLACEHOLDER.finditer(template) if not m["escape"]]
