"""Performing one move. Nothing here saves anything."""

import time
import zlib
from collections.abc import Callable
from typing import Any

from reflexion_core import evaluators
from reflexion_core.actors import actor_prompt, visible_memory
from reflexion_core.loop import functions
from reflexion_core.loop.methods import Move
from reflexion_core.loop.reflector import consolidation_prompt, placebo, reflection_prompt
from reflexion_core.loop.session import Session
from reflexion_core.models.caller import Caller
from reflexion_core.prompts.prompt import Prompt
from reflexion_core.records import Call, Step, StepKind, Task
from reflexion_core.runs import Run

Fields = dict[str, Any]


def perform(move: Move, run: Run, session: Session) -> Step:
    session.on_move(move)
    if move == Move("attempt", 1) and run.task.attempt is not None:
        return given_attempt(run.task, run.task.attempt, 1).replace(trajectory=run.task.trajectory)
    # An attempt that was paid for is always evaluated.
    if move.kind not in ("verdict", "grade"):
        session.gate()
    session.prepare(run.task, run.config, [move.kind])
    caller = Caller(
        cancel=session.cancel,
        on_text=session.on_text,
        on_wait=lambda message: session.on_wait(message, None),
        on_request=session.on_request,
        seed=_seed(run, move),
        timeout_s=run.config.call_timeout_s,
    )
    started = time.monotonic()
    fields = _PERFORMERS[move.kind](run, session, caller)
    # A model's own time, where there is one, without start-up and waits between tries.
    latency_ms = sum(call.latency_ms for call in caller.calls) or _elapsed_ms(started)
    return Step(
        kind=move.kind, trial=move.trial, calls=tuple(caller.calls), latency_ms=latency_ms, **fields
    )


def given_attempt(task: Task, text: str, trial: int) -> Step:
    answer = evaluators.final_answer(task, text)
    return Step(kind="attempt", trial=trial, author="user", text=text, answer=answer)


def _attempt(run: Run, session: Session, caller: Caller) -> Fields:
    prompt, memory = actor_prompt(run), visible_memory(run)
    if actor := session.own_actor(run.config):
        session.on_request()
        started = time.monotonic()
        text = functions.act(actor, prompt, memory, len(run.trials) + 1)
        caller.calls.append(_function_call(functions.name_of(actor), prompt, text, started))
    else:
        text = caller.ask(run.config.model_for("actor"), prompt).text
    answer = evaluators.final_answer(run.task, text)
    author = "function" if actor else "model"
    return {"author": author, "text": text, "answer": answer, "memory": memory}


def _verdict(run: Run, session: Session, caller: Caller) -> Fields:
    attempt = run.trials[-1].attempt or ""
    if evaluator := session.own_evaluator(run.config):
        verdict = functions.evaluate(evaluator, run.task, attempt)
    else:
        verdict = evaluators.evaluate(run.task, attempt, run.config, caller)
    if run.task.feedback and attempt == run.task.attempt and len(run.trials) == 1:
        verdict = verdict.replace(feedback=f"{run.task.feedback}\n{verdict.feedback}")
    if run.config.reveal_expected and run.task.accepted and verdict.outcome == "fail":
        revealed = f"The expected answer is: {run.task.accepted[0]}"
        verdict = verdict.replace(feedback=f"{verdict.feedback}\n{revealed}")
    return {"author": "function" if evaluator else "evaluator", "verdict": verdict}


def _grade(run: Run, session: Session, caller: Caller) -> Fields:
    verdict = evaluators.grade(run.task, run.trials[-1].attempt or "", run.config, caller)
    return {"author": "evaluator", "verdict": verdict}


def _reflection(run: Run, session: Session, caller: Caller) -> Fields:
    return _ask_reflector(run, caller, reflection_prompt(run, run.config.reflection_prompt))


def _consolidation(run: Run, session: Session, caller: Caller) -> Fields:
    return _ask_reflector(run, caller, consolidation_prompt(run))


_PERFORMERS: dict[StepKind, Callable[[Run, Session, Caller], Fields]] = {
    "attempt": _attempt,
    "verdict": _verdict,
    "grade": _grade,
    "reflection": _reflection,
    "consolidation": _consolidation,
}


def _ask_reflector(run: Run, caller: Caller, prompt: Prompt) -> Fields:
    text = caller.ask(run.config.model_for("reflector"), prompt).text.strip()
    memory = run.memory if prompt.uses_memory else ()
    if run.config.placebo:
        return {"author": "placebo", "text": placebo(text, len(run.trials)), "memory": memory}
    return {"author": "model", "text": text, "memory": memory}


def _function_call(name: str, prompt: Prompt, text: str, started: float) -> Call:
    """What a function was asked and said. Its tokens and cost are unknown."""
    return Call(
        model=name,
        template=prompt.template,
        variables=prompt.variables,
        messages=prompt.messages,
        raw_reply=text,
        text=text,
        latency_ms=_elapsed_ms(started),
    )


def _seed(run: Run, move: Move) -> int | None:
    """A seed for each step: with one for all, a retry would only repeat the first attempt."""
    if run.config.seed is None:
        return None
    return zlib.crc32(f"{run.config.seed} {move.kind} {move.trial}".encode()) >> 1


def _elapsed_ms(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
