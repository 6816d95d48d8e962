"""One trial in three columns: trajectory, evaluation and reflection."""

import streamlit as st

from pages.parts import edits, jobs, text
from pages.parts.diffs import show_changes
from pages.parts.steps import TITLES, show_evidence, show_memory, show_step
from reflexion_core.loop.methods import Move, next_move
from reflexion_core.loop.worker import Job
from reflexion_core.records import StepKind
from reflexion_core.runs import Run, Trial

_WORKING: dict[StepKind, str] = {
    "attempt": "The actor is reading the prompt…",
    "verdict": "Evaluating…",
    "reflection": "The reflector is reading the prompt…",
    "consolidation": "Merging the reflections in memory…",
    "grade": "Running the hidden tests…",
}


def show_trial(run: Run, number: int, job: Job | None) -> None:
    """`job` is the active job, if any. The trial may not have a step yet."""
    trial = run.trials[number - 1] if number <= len(run.trials) else Trial(number, ())
    columns = st.columns(3, border=True)
    for column, draw in zip(columns, (_trajectory, _evaluation, _reflection), strict=True):
        with column, st.container(key=f"{draw.__name__.strip('_')}-{number}", gap="xsmall"):
            draw(run, trial, job)


def _trajectory(run: Run, trial: Trial, job: Job | None) -> None:
    step = trial.step("attempt")
    _title("Trajectory", "Edit", run, trial, edits.rewrite_attempt if step else None)
    if not _show(run, trial, "attempt", job) or step is None:
        return
    if trial.number > 1 and (earlier := run.trial(trial.number - 1).step("attempt")):
        is_code = run.task.evaluator == "tests"
        before, after = ((is_code and s.answer) or s.text or "" for s in (earlier, step))
        same = ": none" if before.strip() == after.strip() else ""
        with st.expander(f"Changes since trial {trial.number - 1}{same}", type="compact"):
            show_changes(before, after, by_line=is_code)


def _evaluation(run: Run, trial: Trial, job: Job | None) -> None:
    _title("Evaluation", "Overrule", run, trial, edits.overrule if trial.verdict else None)
    _show(run, trial, "verdict", job)
    for earlier in [step for step in trial.steps if step.kind == "verdict"][:-1]:
        with st.expander("Earlier verdict", type="compact"):
            show_step(earlier, run.task)
    if trial.grade or next_move(run) == Move("grade", trial.number):
        text.heading(TITLES["grade"])
        _show(run, trial, "grade", job)
        if trial.grade and trial.verdict and trial.grade.outcome != trial.verdict.outcome:
            text.notice("The hidden tests disagree with the loop's verdict, and they decide.")


def _reflection(run: Run, trial: Trial, job: Job | None) -> None:
    action = "Edit" if trial.step("reflection") else "Write"
    _title("Reflection", action, run, trial, edits.rewrite_reflection if trial.failed else None)
    if reason := _why_no_reflection(run, trial):
        text.small(reason)
        return
    if _show(run, trial, "reflection", job):
        memory = run.first_steps(run.steps.index(trial.steps[-1]) + 1).memory
        title = f"Memory now ({len(memory)} of {run.config.memory_size})"
        with st.expander(title, type="compact"):
            show_memory(memory)
    if trial.step("consolidation") or next_move(run) == Move("consolidation", trial.number):
        text.heading(TITLES["consolidation"])
        _show(run, trial, "consolidation", job)


def _why_no_reflection(run: Run, trial: Trial) -> str | None:
    if trial.step("reflection") or next_move(run) == Move("reflection", trial.number):
        return None
    if trial.verdict and trial.verdict.outcome == "pass":
        return "The attempt passed, so there is nothing to reflect on."
    if not trial.failed:
        return "If the attempt fails, the model writes itself a lesson here."
    if not run.config.shows_reflections:
        return "In this run the retry sees no reflections, so none is written."
    return "No trial follows this one, so the reflection was skipped."


def _title(title: str, action: str, run: Run, trial: Trial, dialog: edits.Dialog | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.heading(title)
        st.button(
            action,
            key=f"edit-{title}-{trial.number}",
            type="tertiary",
            disabled=dialog is None,
            on_click=edits.begin,
            args=[dialog, run, trial.number],
        )


def _show(run: Run, trial: Trial, kind: StepKind, job: Job | None) -> bool:
    """The step, or the work on it, or a word on when it comes. True if it is there."""
    move, step = Move(kind, trial.number), trial.step(kind)
    is_next = next_move(run) == move
    if job and is_next:
        is_code = kind == "attempt" and run.task.evaluator == "tests"
        jobs.live(job, _WORKING[kind], mono=is_code, stream=kind != "verdict")
        return False
    if step is None:
        text.small("Press Step: this comes next." if is_next else "Not yet.")
        return False
    show_step(step, run.task)
    show_evidence(step, run.task)
    return True
