"""Edits. Each returns a new, unsaved run that shares its parent's steps up to the edit."""

from dataclasses import replace

from reflexion_core.config import Config
from reflexion_core.errors import InputError
from reflexion_core.loop.methods import Move, settled
from reflexion_core.loop.moves import given_attempt, perform
from reflexion_core.loop.reflector import before_reflection
from reflexion_core.loop.session import Session
from reflexion_core.records import Step, StepKind, Verdict
from reflexion_core.runs import Run


def reflect_again(run: Run, trial: int, template: str | None = None) -> Run:
    """A fork whose next step is a fresh reflection on that trial."""
    # A new reflection is there to be tried, so a trial must follow it and see it.
    config = run.config.hearing_reflections()
    config = config.replace(trials=max(config.trials, trial + 1), placebo=False)
    label = "reflected again"
    if template is not None and template != config.reflection_prompt:
        config, label = config.replace(reflection_prompt=template), "new reflection prompt"
    return _fork(before_reflection(run, trial), f"trial {trial}: {label}", config)


def try_reflection(run: Run, trial: int, template: str, session: Session) -> Run:
    """A fork with its new reflection written. Nothing changes unless the caller saves it."""
    fork = reflect_again(run, trial, template)
    return _add(fork, perform(Move("reflection", trial), fork, session))


def rewrite_reflection(run: Run, trial: int, text: str) -> Run:
    if not text.strip():
        raise InputError("The reflection is empty; write the lesson for the next attempt.")
    fork = replace(reflect_again(run, trial), fork_label=f"trial {trial}: reflection rewritten")
    return _add(fork, Step(kind="reflection", trial=trial, author="user", text=text.strip()))


def rewrite_attempt(run: Run, trial: int, text: str) -> Run:
    if not text.strip():
        raise InputError("The attempt is empty; write one.")
    before = run.first_steps(_position(run, trial, "attempt"))
    fork = _fork(before, f"trial {trial}: attempt rewritten", run.config)
    return _add(fork, given_attempt(run.task, text, trial))


def overrule(run: Run, trial: int, *, passed: bool, feedback: str) -> Run:
    """The evaluator's verdict stays in the history, followed by the user's."""
    before = run.first_steps(_position(run, trial, "verdict") + 1)
    said = feedback.strip() or f"The attempt is {'right' if passed else 'wrong'}."
    verdict = Verdict.scored(float(passed), 1.0, said)
    fork = _fork(before, f"trial {trial}: verdict overruled", run.config)
    return _add(fork, Step(kind="verdict", trial=trial, author="user", verdict=verdict))


def with_settings(run: Run, config: Config) -> Run:
    """A fork that goes on from the run's last step under another configuration."""
    label = "new settings" if config != run.config else "continued"
    return _fork(run, f"trial {max(1, len(run.trials))}: {label}", config)


def _fork(shared: Run, label: str, config: Config) -> Run:
    # Feedback that gave the answer away stays in the shared steps, so the mark stays too.
    if shared.config.reveal_expected:
        config = config.replace(reveal_expected=True)
    fork = Run(
        task=shared.task,
        config=config,
        steps=shared.steps,
        name=shared.name,
        parent_id=shared.id,
        family_id=shared.family_id or shared.id,
        fork_label=label,
        imported=shared.imported,
    )
    return settled(fork, "paused")


def _add(fork: Run, step: Step) -> Run:
    return settled(fork.with_step(step), "paused")


def _position(run: Run, trial: int, kind: StepKind) -> int:
    step = run.trial(trial).step(kind)
    if step is None:
        raise InputError(f"Trial {trial} has no {kind} yet; step the run first.")
    return run.steps.index(step)
