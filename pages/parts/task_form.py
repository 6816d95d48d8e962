"""The widgets for a task. What is typed is kept as a draft, so a reload loses nothing."""

import json
from typing import Any

import streamlit as st

from pages.parts.services import kept, store
from reflexion_core.evaluators import TITLES
from reflexion_core.evaluators.judge import MATCHES_REFERENCE
from reflexion_core.formats.bundled import examples
from reflexion_core.records import Task

_DRAFT = "task"
_MATCH = {
    "normalised": "Normalised: ignores case and punctuation; numbers by value",
    "strict": "Strict: the very same characters",
    "regex": "Regular expression that the whole answer must match",
    "f1": "Token F1: the share of words in common",
    "hotpotqa": "HotpotQA's own normalisation",
}
_TEXTS = ("prompt", "context", "tests", "hidden_tests", "expected", "rubric", "attempt")


def fill(task: Task) -> None:
    """Put a task in the form. Call it before the form is drawn."""
    st.session_state.update(_form_values(task))


def draw() -> dict[str, Any]:
    """The fields of the Task that the form describes."""
    if "task-prompt" not in st.session_state:
        draft = store().settings.draft(_DRAFT)
        st.session_state.update(_form_values(Task(prompt="")) | json.loads(draft or "{}"))
    _example_picker()
    fields: dict[str, Any] = {
        "prompt": _area(
            "prompt", "Task", 96, placeholder="What should the model do?", on_change=_leave_example
        ),
        "evaluator": st.segmented_control(
            "Evaluator",
            list(TITLES),
            format_func=TITLES.__getitem__,
            required=True,
            **kept("task-evaluator"),
        ),
    }
    fields |= {"tests": _tests, "judge": _judge, "exact": _exact}[fields["evaluator"]]()
    return fields


def draw_extras(evaluator: str) -> dict[str, Any]:
    names = ["attempt", "context", *(["hidden_tests"] if evaluator == "tests" else [])]
    # Open when in use, so that nothing steers a run unseen.
    in_use = any(st.session_state.get(f"task-{name}") for name in names)
    with st.expander("Your own first attempt, context, hidden tests, threshold", expanded=in_use):
        fields: dict[str, Any] = {
            "attempt": _area(
                "attempt", "First attempt", help="Used as trial 1, marked as an edit."
            ),
            "context": _area("context", "Context", help="Shown to the model before the task."),
        }
        if evaluator == "tests":
            hint = "They grade the final attempt. No model sees them."
            fields["hidden_tests"] = _area("hidden_tests", "Hidden tests", help=hint)
        fields["threshold"] = st.number_input(
            "Lowest score that passes",
            value=None,
            step=0.05,
            placeholder="1, or 0.8 for token F1",
            **kept("task-threshold"),
        )
    _save_draft()
    return fields


def _tests() -> dict[str, Any]:
    hint = "Bare asserts, pytest style or unittest style. The attempt's functions are in scope."
    return {"tests": _area("tests", "Tests", 120, placeholder="assert double(2) == 4", help=hint)}


def _exact() -> dict[str, Any]:
    answers = _area("expected", "Expected answer", help="Each line is an accepted answer.")
    match = st.selectbox(
        "Match", list(_MATCH), format_func=_MATCH.__getitem__, **kept("task-match")
    )
    return {"expected": (answers or "").splitlines(), "match": match}


def _judge() -> dict[str, Any]:
    rubric = _area("rubric", "Rubric", placeholder="One criterion a line")
    ready_made = st.checkbox("Must match a reference answer", **kept("task-reference"))
    if not ready_made:
        return {"rubric": rubric}
    hint = "Only the judge sees it. The judge's reasons are then kept from the reflector."
    reference = _area("expected", "Reference answer", help=hint)
    return {"rubric": f"{rubric or ''}\n{MATCHES_REFERENCE}".strip(), "expected": reference}


def _example_picker() -> None:
    by_label = {
        f"{title_of(task)} · {TITLES[task.evaluator or 'exact']}": task for task in examples()
    }

    def chosen() -> None:
        if task := by_label.get(st.session_state["example"]):
            fill(task)

    st.selectbox(
        "Example",
        list(by_label),
        index=None,
        key="example",
        on_change=chosen,
        placeholder="Pick an example, or type your own task below",
        label_visibility="collapsed",
    )


def _leave_example() -> None:
    """An example's folded-away parts must not follow the user into a task of their own."""
    st.session_state["example"] = None
    for example in examples():
        for name in ("attempt", "hidden_tests"):
            if st.session_state.get(f"task-{name}") == getattr(example, name):
                st.session_state[f"task-{name}"] = ""


def title_of(example: Task) -> str:
    return (example.id or "").replace("-", " ").capitalize()


def _form_values(task: Task) -> dict[str, Any]:
    values: dict[str, Any] = {name: _joined(getattr(task, name)) for name in _TEXTS}
    criteria = values["rubric"].splitlines()
    values |= {
        "rubric": "\n".join(line for line in criteria if line != MATCHES_REFERENCE),
        "reference": MATCHES_REFERENCE in criteria,
        "evaluator": task.evaluator or "tests",
        "match": task.match,
        "threshold": task.threshold,
    }
    return {f"task-{name}": value for name, value in values.items()}


def _save_draft() -> None:
    keys = _form_values(Task(prompt=""))
    draft = json.dumps({key: st.session_state[key] for key in keys if key in st.session_state})
    if draft != store().settings.draft(_DRAFT):
        store().settings.save_draft(_DRAFT, draft)


def _area(name: str, label: str, height: int = 90, **options: Any) -> str | None:
    typed: str = st.text_area(label, height=height, **kept(f"task-{name}"), **options)
    return typed if typed.strip() else None


def _joined(value: str | list[str] | None) -> str:
    return "\n".join(value) if isinstance(value, list) else value or ""
