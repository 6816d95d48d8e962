"""What is wrong with a reflection."""

import difflib
import re
from collections.abc import Iterator

from reflexion_core.diagnostics.findings import Finding, quoted
from reflexion_core.diagnostics.leaks import states_answer
from reflexion_core.runs import Run

_ALIKE = 0.85
# Matching takes quadratic time, and a lesson that long has shown its kind by then.
_MOST_WORDS = 300
_LOOKS_BACK = 20
_DEFINITION = re.compile(r"^[ \t]*(?:def|fn) \w+ ?\(.*\n[ \t]+\S", re.MULTILINE)
_ANSWER_LINE = re.compile(
    r"^[ *#]{0,4}(?:(?:final )?answer\**:|(?:Action ?\d*: ?)?Finish\[).*\S.*$",
    re.IGNORECASE | re.MULTILINE,
)


def in_reflections(run: Run) -> Iterator[Finding]:
    earlier: list[tuple[int, list[str]]] = []
    for trial in run.trials:
        step, number = trial.step("reflection"), trial.number
        if step is None or step.text is None or step.author == "placebo":
            continue
        text = step.text
        if step.calls and step.calls[-1].cut_off:
            yield Finding("cut_off", number, f"It hit the token limit at {quoted(text[-60:])}.")
        if not text.strip():
            if not step.accepts:
                yield Finding("empty", number, "The next attempt had no lesson to read.")
            continue
        words = re.findall(r"\w+", text.casefold())[:_MOST_WORDS]
        if repeat := _repeat(words, earlier[-_LOOKS_BACK:]):
            yield Finding("repeats", number, repeat)
        earlier.append((number, words))
        if found := _DEFINITION.search(text) or _ANSWER_LINE.search(text):
            yield Finding("solution", number, f"It holds {quoted(text[found.start() :])}")
        attempt = trial.step("attempt")
        own = [attempt.trajectory, attempt.text] if attempt else []
        if states_answer(text, run.task, "\n".join(filter(None, [run.task.prompt, *own]))):
            what = quoted(" or ".join(run.task.accepted)) if run.task.accepted else "a line"
            source = "the expected answer" if run.task.accepted else "of the reference solution"
            evidence = f"It holds {what}, {source}, which the task and the attempt do not."
            yield Finding("leaks", number, evidence)


def _repeat(words: list[str], earlier: list[tuple[int, list[str]]]) -> str | None:
    for number, other in earlier:
        if words and words == other:
            return f"It is trial {number}'s reflection, word for word."
    for number, other in earlier if words else ():
        matcher = difflib.SequenceMatcher(None, words, other, autojunk=False)
        if matcher.quick_ratio() >= _ALIKE and (share := matcher.ratio()) >= _ALIKE:
            return f"{share:.0%} of its wording is that of trial {number}'s reflection."
    return None
