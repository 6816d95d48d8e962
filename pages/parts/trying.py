"""Editing the reflection prompt against one trial, and trying it."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from pages.parts import controls, editor, jobs, services, text
from pages.parts.steps import show_evidence, show_step
from reflexion_core.errors import WorkbenchError
from reflexion_core.lab import MOST_SAMPLES
from reflexion_core.loop import forks
from reflexion_core.loop.reflector import before_reflection
from reflexion_core.loop.session import Session
from reflexion_core.loop.worker import Job
from reflexion_core.prompts.catalogue import check_prompt
from reflexion_core.runs import Run
from reflexion_core.store import Store


@dataclass(frozen=True)
class Tried:
    fork: Run
    pass_rates: list[str]


def show_trying(run: Run, number: int) -> None:
    failed = number <= len(run.trials) and run.trial(number).failed
    key = f"try-{run.id}-{number}"
    with st.container(border=True):
        _editor(run, number, failed, key, st.query_params.to_dict())
        if failed and (job := services.worker().job(key)):
            with st.container(key="tried"):
                _comparison(run, number, key, job)
            if st.session_state.pop("just-tried", False):
                text.scroll_to(".st-key-tried", once_for=id(job))


@st.fragment
def _editor(run: Run, number: int, failed: bool, key: str, place: dict[str, str]) -> None:
    """A fragment, so that typing redraws only this."""
    if place != st.query_params.to_dict():
        st.rerun()  # A click on another trial was merged into a keystroke's redraw.
    own = run.config.reflection_prompt
    tried_before: Tried | None = job.result if (job := services.worker().job(key)) else None
    left, right = st.columns(2)
    with left:
        text.heading("Reflection prompt" + (": your draft" if editor.current(own) != own else ""))
        template = editor.edit(own)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            tried = st.button("Try on this trial", type="primary", disabled=not failed)
            samples = st.number_input(
                "Samples",
                0,
                MOST_SAMPLES,
                help="Also sample the next attempt this often with the new reflection, the old "
                "one and none, and compare how many pass. Each sample is three attempts.",
                width=130,
                **services.kept("try-samples"),
            )
            editor.offer_versions(template)
            st.button("Discard changes", on_click=editor.discard, disabled=template == own)
        if not failed:
            text.small("To try it, pick a trial that failed.")
        elif tried_before and tried_before.fork.config.reflection_prompt != template:
            text.small("The new reflection below is from before your last change.")
        elif template != own:
            text.small("This run keeps its own prompt until you try and keep this one.")
    with right:
        text.heading(f"As it would be sent for trial {number}")
        so_far = run.first_steps(sum(step.trial <= number for step in run.steps))
        editor.preview(template, before_reflection(run, number) if failed else so_far)
    if tried:
        with text.shown_errors():
            check_prompt("reflection", template)
            services.worker().start(
                key, partial(_try, services.store(), run, number, template, samples)
            )
            st.session_state["just-tried"] = True
            st.rerun()


def _try(
    store: Store, run: Run, number: int, template: str, samples: int, session: Session
) -> Tried:
    fork = forks.try_reflection(run, number, template, session)
    if not samples:
        return Tried(fork, [])
    # It brings SciPy, which the Workbench should not wait for.
    from reflexion_core.experiments.lab.replay import compare_reflections

    before, old = before_reflection(run, number), run.trial(number).step("reflection")
    try:
        return Tried(fork, compare_reflections(store, before, fork, old, samples, session))
    except WorkbenchError as error:
        # The reflection was paid for, and can still be kept.
        return Tried(fork, [f"The samples were not finished. {error}"])


def _comparison(run: Run, number: int, key: str, job: Job) -> None:
    if job.error:
        jobs.show_error(key, job)
        return
    old, new = st.columns(2)
    with old, st.container(key="old-reflection", gap="xsmall"):
        text.heading("Old reflection")
        if step := run.trial(number).step("reflection"):
            show_step(step, run.task)
        else:
            text.small("This trial has none.")
    with new, st.container(key="new-reflection", gap="xsmall"):
        text.heading("New reflection")
        if job.result is None:
            st.button("Stop trying", on_click=services.worker().dismiss, args=[key])
            jobs.live(job, "The reflector is reading the prompt…")
        else:
            _offer(job.result.fork, key)
    if job.result and job.result.pass_rates:
        with old:
            text.heading("The next attempt, sampled")
            text.notice("\n".join(job.result.pass_rates))


def _offer(fork: Run, key: str) -> None:
    show_step(fork.steps[-1], fork.task)
    with st.container(horizontal=True, vertical_alignment="center"):
        play = st.button("Keep and play on", type="primary")
        if st.button("Keep") or play:
            services.keep(fork)
            services.worker().dismiss(key)
            if play:
                controls.advance(fork, "end")
            services.open_run(fork.id)
        st.button("Throw away", on_click=services.worker().dismiss, args=[key])
        text.small("Keeping makes a fork.")
    show_evidence(fork.steps[-1], fork.task)
