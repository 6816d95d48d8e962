"""The editable prompts: their defaults, their variables, and which of those they need."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from reflexion_core.errors import InputError
from reflexion_core.prompts.template import check_names, placeholders


@dataclass(frozen=True)
class PromptKind:
    title: str
    variables: dict[str, str]
    """Each placeholder, with what it inserts."""
    required: tuple[str, ...] = ()


_TASK = {"task": "The task, after its context"}
_FEEDBACK = {"feedback": "What the evaluator said about the attempt"}
_REFLECTIONS = {"reflections": "The reflections in memory, oldest first"}
_FORMAT = {"answer_format": "How to lay out the reply for this task's evaluator"}
_TRIAL = {"trial": "The trial's number, from 1"}
_ATTEMPT = {"attempt": "The latest attempt"}
_LAST = {"last_attempt": "The attempt before this one"}
_HISTORY = {"history": "The earlier attempts and what was said about each, oldest first"}
_ACTIONS = {"actions": "The actions there are, and how to write one"}
_EVIDENCE = {"evidence": "The tool calls so far, with what they returned"}
_SIGNAL = {"reply_format": "The JSON shape of the reply, which holds the stop signal"}

KINDS = {
    "actor": PromptKind("actor's system prompt", _FORMAT),
    "attempt": PromptKind("first attempt's prompt", {**_TASK, **_FORMAT}, required=("task",)),
    "retry": PromptKind(
        "retry prompt",
        {
            **_TASK,
            "last_attempt": "The attempt that failed",
            **_FEEDBACK,
            **_REFLECTIONS,
            **_TRIAL,
            **_FORMAT,
        },
        required=("task",),
    ),
    "reflection": PromptKind(
        "reflection prompt",
        {
            **_TASK,
            "trajectory": "The whole attempt",
            "answer": "The final answer or code taken from the attempt",
            **_FEEDBACK,
            "result": "pass or fail",
            "score": "The score, from 0 to 1",
            **_TRIAL,
            **_REFLECTIONS,
        },
    ),
    "judge": PromptKind(
        "judge prompt",
        {
            **_TASK,
            "reference": "The expected answer, if the task has one",
            "attempt": "The attempt, between marker lines",
            "rubric": "The numbered criteria",
            "reply_format": "The JSON shape of the reply",
        },
        required=("attempt", "rubric"),
    ),
    "consolidation": PromptKind(
        "consolidation prompt", {**_TASK, **_REFLECTIONS}, required=("reflections",)
    ),
    "act": PromptKind(
        "prompt for the next action",
        {
            **_ACTIONS,
            "map": "The places visited and things seen, if the map is on",
            "trajectory": "This trial's thoughts, actions and observations so far",
        },
        required=("trajectory",),
    ),
    "tests": PromptKind(
        "prompt for writing tests", {**_TASK, "count": "The most tests to write"}, ("task",)
    ),
    "feedback": PromptKind(
        "Self-Refine feedback prompt",
        {**_TASK, **_HISTORY, **_ATTEMPT, **_SIGNAL},
        ("attempt", "reply_format"),
    ),
    "refine": PromptKind(
        "Self-Refine rewrite prompt", {**_TASK, **_HISTORY, **_FORMAT}, ("task", "history")
    ),
    "check": PromptKind(
        "CRITIC tool prompt", {**_TASK, **_ATTEMPT, **_ACTIONS, **_EVIDENCE}, ("attempt",)
    ),
    "critique": PromptKind(
        "CRITIC critique prompt",
        {**_TASK, **_ATTEMPT, **_EVIDENCE, **_SIGNAL},
        ("attempt", "reply_format"),
    ),
    "correct": PromptKind(
        "CRITIC correction prompt",
        {**_TASK, **_LAST, "critique": "The critique of that attempt", **_FORMAT},
        ("task", "critique"),
    ),
    "critic": PromptKind(
        "second agent's prompt",
        {**_TASK, **_HISTORY, **_ATTEMPT, **_SIGNAL},
        ("attempt", "reply_format"),
    ),
    "rebuttal": PromptKind("prompt for answering the critic", {**_TASK, **_HISTORY}, ("history",)),
    "revise": PromptKind(
        "prompt for revising after the discussion",
        {**_TASK, **_HISTORY, **_FORMAT},
        ("task", "history"),
    ),
    "recheck": PromptKind(
        "self-correction prompt", {**_TASK, **_LAST, **_FORMAT}, ("task", "last_attempt")
    ),
}


@cache
def default_text(name: str) -> str:
    return (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").strip()


def shipped(kind: str) -> dict[str, str]:
    """The prompts of this kind that come with the workbench, by name."""
    if kind != "reflection":
        return {"default": default_text(kind)}
    others = sorted(path.stem for path in Path(__file__).with_name("strategies").glob("*.txt"))
    strategies = {name: default_text(f"strategies/{name}") for name in others}
    return {"short-lesson": default_text(kind), **strategies}


# Every configuration that is read checks all its prompts, and most are the same few.
@lru_cache(maxsize=256)
def check_prompt(name: str, template: str) -> None:
    """Raise InputError unless the template can serve as the named prompt."""
    kind = KINDS[name]
    if not template.strip() and name != "actor":
        raise InputError(f"The {kind.title} is empty; write one or restore the default.")
    check_names(template, kind.variables, kind.title)
    for missing in sorted(set(kind.required) - placeholders(template)):
        raise InputError(f"The {kind.title} does not work without {{{missing}}}; add it.")


def blind_warning(template: str) -> str:
    """What to tell the writer of a reflection prompt that is valid but has nothing to go on."""
    if placeholders(template) & {"trajectory", "answer", "feedback", "attempt"}:
        return ""
    return "This prompt shows the model neither its attempt nor the feedback."
