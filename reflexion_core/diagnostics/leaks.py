"""Whether a text gives a task's answer away."""

import re

from reflexion_core.records import Task

_SHORTEST_CODE_CHARS = 20


def states_answer(text: str, task: Task, already_in: str = "") -> bool:
    """Whether the text holds the expected answer, or a line of the reference solution.

    What `already_in` holds too is no news. An answer as short as "2" or "no" turns up by chance,
    so it counts only where the text calls it the answer.
    """
    if task.match != "regex" and any(
        _mentions(text, answer) and not _mentions(already_in, answer) for answer in task.accepted
    ):
        return True
    lines = (task.solution or "").splitlines() if task.evaluator == "tests" else []
    code = [line.strip() for line in lines if not line.startswith(("def ", "import ", "from "))]
    return any(
        len(line) >= _SHORTEST_CODE_CHARS and line in text and line not in already_in
        for line in code
    )


def quotes_a_test(text: str, task: Task) -> bool:
    tested = re.findall(r"^\s*assert (\w+\(.*\) ?(?:==|is) .+)$", task.tests or "", re.MULTILINE)
    return any(test.strip() in text for test in tested)


def _mentions(text: str, answer: str) -> bool:
    answer = answer.strip().rstrip(".")
    is_short = len(answer) < (2 if answer.isdecimal() else 4) or answer.lower() in ("true", "false")
    lead = r"\b(?:answer|result|reply|say)\b(?: is| was| should be| with)?[\s:\"'*]*" * is_short
    words = r"\s+".join(map(re.escape, answer.split()))
    return bool(re.search(rf"{lead}(?<![\w-])(?<!\d\.){words}(?!\w|[.,]\d)", text, re.IGNORECASE))
