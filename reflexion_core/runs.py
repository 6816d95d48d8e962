"""A run as a value: its task, configuration and steps, and what follows from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from reflexion_core.config import Config
from reflexion_core.errors import InputError
from reflexion_core.records import (
    Message,
    Status,
    Step,
    StepKind,
    StopReason,
    Task,
    Verdict,
    new_id,
    now,
    total_cost,
)

FINISHED: tuple[Status, ...] = ("solved", "unsolved", "done")


@dataclass(frozen=True)
class Trial:
    """One trial's steps. Where a kind occurs twice, as after an overrule, the later one counts."""

    number: int
    steps: tuple[Step, ...]

    def step(self, kind: StepKind) -> Step | None:
        return next((step for step in reversed(self.steps) if step.kind == kind), None)

    @property
    def attempt(self) -> str | None:
        return step.text if (step := self.step("attempt")) else None

    @property
    def verdict(self) -> Verdict | None:
        return step.verdict if (step := self.step("verdict")) else None

    @property
    def reflection(self) -> str | None:
        return step.text if (step := self.step("reflection")) else None

    @property
    def grade(self) -> Verdict | None:
        """The verdict of the hidden tests."""
        return step.verdict if (step := self.step("grade")) else None

    @property
    def failed(self) -> bool:
        return self.verdict is not None and self.verdict.outcome == "fail"


@dataclass(frozen=True)
class Run:
    """A snapshot of a run."""

    task: Task
    config: Config
    id: str = field(default_factory=new_id)
    steps: tuple[Step, ...] = ()
    status: Status = "paused"
    stop_reason: StopReason | None = None
    error: str | None = None
    name: str = ""
    note: str = ""
    batch_id: str | None = None
    sample: int = 1
    """Which of its batch's repeats of the task this is."""
    parent_id: str | None = None
    family_id: str | None = None
    """The first run of the forks that this one belongs to, even after that run is deleted."""
    fork_label: str = ""
    prompts: dict[str, str] = field(default_factory=dict)
    """The library version of each prompt, such as "short-lesson@1". The store fills it in."""
    recorded: bool = False
    """Shipped with the app, and shown step by step without a model."""
    created_at: str = field(default_factory=now)

    @cached_property
    def trials(self) -> tuple[Trial, ...]:
        grouped: dict[int, list[Step]] = {}
        for step in self.steps:
            grouped.setdefault(step.trial, []).append(step)
        return tuple(Trial(number, tuple(steps)) for number, steps in grouped.items() if number)

    @property
    def head_id(self) -> str | None:
        return self.steps[-1].id if self.steps else None

    @property
    def title(self) -> str:
        return self.name or self.task.prompt.strip().partition("\n")[0][:100]

    @property
    def final(self) -> Verdict | None:
        """The submitted attempt's verdict: the hidden tests' if any, else the evaluator's."""
        if not self.trials:
            return None
        last = self.trials[-1]
        if self.stop_reason:
            return last.grade or last.verdict
        return last.verdict if last.verdict and last.verdict.outcome == "unscored" else None

    @property
    def memory(self) -> tuple[str, ...]:
        """The reflections that the next step would be given, oldest first."""
        kept: list[str] = []
        for step in self.steps:
            text = (step.text or "").strip()
            if text and step.kind == "reflection":
                kept.append(text)
            elif text and step.kind == "consolidation":
                kept = [text]
        size = self.config.memory_size
        # One over the size is what calls for a consolidation.
        room = size + 1 if self.config.memory == "consolidate" and size else size
        return tuple(kept[-room:]) if room else ()

    @property
    def tokens(self) -> int:
        return sum(step.tokens for step in self.steps)

    @property
    def cost_usd(self) -> float | None:
        """None if any price is unknown."""
        return total_cost(step.cost_usd for step in self.steps)

    def trial(self, number: int) -> Trial:
        if not 1 <= number <= len(self.trials):
            have = f"choose one from 1 to {len(self.trials)}" if self.trials else "it has none yet"
            raise InputError(f"Run {self.id} has no trial {number}; {have}.")
        return self.trials[number - 1]

    def first_steps(self, count: int) -> Self:
        """The run as it stood after that many steps."""
        if count >= len(self.steps):
            return self
        return replace(
            self, steps=self.steps[:count], status="paused", stop_reason=None, error=None
        )

    def with_step(self, step: Step) -> Self:
        return replace(self, steps=(*self.steps, step.replace(parent_id=self.head_id)))

    def to_json(self) -> dict[str, Any]:
        """The RUN object of the command line's --json output."""
        return {
            "id": self.id,
            "task_id": self.task.id,
            "name": self.title,
            "parent": self.parent_id,
            "batch": self.batch_id,
            "sample": self.sample,
            "status": self.status,
            "stop_reason": self.stop_reason,
            "error": self.error,
            "final": verdict_json(self.final),
            "tokens": self.tokens,
            "cost_usd": self.cost_usd,
            "prompts": self.prompts,
            "saw_expected": self.config.reveal_expected,
            "trials": [_trial_json(trial) for trial in self.trials],
        }


def shared_steps(first: Run, second: Run) -> int:
    """How many steps two runs have in common before they part."""
    return sum(a.id == b.id for a, b in zip(first.steps, second.steps, strict=False))


def verdict_json(verdict: Verdict | None) -> dict[str, Any] | None:
    return verdict.model_dump(mode="json") if verdict else None


def _trial_json(trial: Trial) -> dict[str, Any]:
    attempt, verdict = trial.step("attempt"), trial.step("verdict")
    return {
        "attempt": attempt and {**_text_json(attempt), "answer": attempt.answer},
        "verdict": verdict and {**(verdict_json(verdict.verdict) or {}), **_usage_json(verdict)},
        "reflection": (step := trial.step("reflection")) and _text_json(step),
        "consolidation": (step := trial.step("consolidation")) and _text_json(step),
        "hidden_tests": verdict_json(trial.grade),
    }


def _text_json(step: Step) -> dict[str, Any]:
    call = step.calls[-1] if step.calls else None
    messages: list[Message] = list(call.messages) if call else []
    return {
        "text": step.text,
        "trajectory": step.trajectory,
        "messages": messages,
        "memory": list(step.memory),
        "model": call and call.model,
        "reasoning": call.reasoning if call else "",
        "cut_off": bool(call and call.cut_off),
        "shortened": call.shortened if call else "",
        **_usage_json(step),
    }


def _usage_json(step: Step) -> dict[str, Any]:
    return {
        "edited": step.author == "user",
        "tokens": step.tokens,
        "latency_ms": step.latency_ms,
        "cost_usd": step.cost_usd,
    }
