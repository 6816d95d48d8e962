"""Dialogs that edit a run. An edit makes a fork, and the run itself stays as it is."""

from collections.abc import Callable

import streamlit as st

from pages.parts import config_form, services
from pages.parts.text import shown_errors
from reflexion_core.loop import engine, forks
from reflexion_core.runs import Run, Trial


@st.dialog("Rewrite the attempt", width="medium")
def rewrite_attempt(run: Run, trial: Trial) -> None:
    typed = st.text_area("Attempt", trial.attempt or "", height=320)
    _save(lambda: forks.rewrite_attempt(run, trial.number, typed))


@st.dialog("Write the reflection", width="medium")
def rewrite_reflection(run: Run, trial: Trial) -> None:
    typed = st.text_area("The lesson for the next attempt", trial.reflection or "", height=220)
    _save(lambda: forks.rewrite_reflection(run, trial.number, typed))


@st.dialog("Overrule the verdict", width="medium")
def overrule(run: Run, trial: Trial) -> None:
    was_pass = trial.verdict is not None and trial.verdict.outcome == "pass"
    outcome = st.radio("The attempt should", ["pass", "fail"], int(was_pass), horizontal=True)
    why = st.text_area("Feedback", help="After a fail, the reflector and the retry read this.")
    _save(lambda: forks.overrule(run, trial.number, passed=outcome == "pass", feedback=why))


@st.dialog("Settings of this run", width="large")
def change_settings(run: Run) -> None:
    with shown_errors():
        changes = config_form.draw(f"run-{run.id}", run.config)
        config_form.offer_to_save(f"run-{run.id}", lambda: run.config.overridden(changes))
        if run.steps and run.status != "error":
            _save(lambda: forks.with_settings(run, run.config.overridden(changes)))
        elif st.button("Apply", type="primary"):
            engine.reconfigure(services.store(), run.id, changes)
            services.worker().dismiss(run.id)
            st.rerun()


def _save(make_fork: Callable[[], Run]) -> None:
    st.caption("This makes a fork. The run you are looking at stays as it is.")
    if st.button("Save as a fork", type="primary"):
        with shown_errors():
            services.open_run(services.keep(make_fork()).id)
