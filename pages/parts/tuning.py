"""Editing the reflection prompt against one trial, and trying it."""

import streamlit as st

from pages.parts import controls, editor, jobs, services, text
from pages.parts.steps import show_evidence, show_step
from reflexion_core.loop import forks
from reflexion_core.loop.reflector import before_reflection
from reflexion_core.loop.worker import Job
from reflexion_core.prompts.catalogue import check_prompt
from reflexion_core.runs import Run


def show_tuning(run: Run, number: int) -> None:
    failed = number <= len(run.trials) and run.trial(number).failed
    key = f"try-{run.id}-{number}"
    with st.container(border=True):
        _editor(run, number, failed, key)
        if failed and (job := services.worker().job(key)):
            _comparison(run, number, key, job)


@st.fragment
def _editor(run: Run, number: int, failed: bool, key: str) -> None:
    """A fragment, so that typing redraws only this."""
    own = run.config.reflection_prompt
    left, right = st.columns(2)
    with left:
        text.heading("Reflection prompt")
        template = editor.edit(own)
        with st.container(horizontal=True, vertical_alignment="center"):
            tried = st.button("Try on this trial", type="primary", disabled=not failed)
            st.button("Discard changes", on_click=editor.discard, disabled=template == own)
            if not failed:
                text.small("To try it, pick a trial that failed.")
            elif template != own:
                text.small(
                    "A draft. This run keeps its own prompt until you try and keep this one."
                )
    with right:
        text.heading(f"As it would be sent for trial {number}")
        so_far = run.first_steps(sum(step.trial <= number for step in run.steps))
        editor.preview(template, before_reflection(run, number) if failed else so_far)
    if tried:
        with text.shown_errors():
            check_prompt("reflection", template)
            services.worker().start(
                key, lambda session: forks.try_reflection(run, number, template, session)
            )
            st.rerun()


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
            _offer(job.result, key)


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
