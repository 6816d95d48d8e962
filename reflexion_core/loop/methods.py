"""What comes next in a run. Everything here is a pure function of the run."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from reflexion_core.records import Status, StepKind, StopReason
from reflexion_core.runs import Run


@dataclass(frozen=True)
class Move:
    kind: StepKind
    trial: int


def reflexion(run: Run) -> Move | StopReason:
    if not run.trials:
        return Move("attempt", 1)
    config, trial = run.config, run.trials[-1]
    if trial.verdict is None or trial.verdict.outcome == "unscored":
        return Move("verdict", trial.number)
    if trial.verdict.outcome == "pass":
        return "passed"

    is_last = trial.number >= config.trials
    wants_reflection = config.reflect_after_last if is_last else config.shows_reflections
    if wants_reflection and trial.step("reflection") is None:
        return Move("reflection", trial.number)
    if is_last:
        return "trial_limit"
    overfull = config.shows_reflections and len(run.memory) > config.memory_size
    if overfull and trial.step("consolidation") is None:
        return Move("consolidation", trial.number)
    return Move("attempt", trial.number + 1)


METHODS: dict[str, Callable[[Run], Move | StopReason]] = {"reflexion": reflexion}


def next_move(run: Run) -> Move | StopReason:
    """The method's choice, within the run's limits, and the hidden tests when they are due."""
    if run.stop_reason == "log_ended":
        return run.stop_reason
    move = METHODS[run.config.method](run)
    # An attempt that was paid for is always evaluated.
    if isinstance(move, Move) and move.kind != "verdict":
        move = _spent_limit(run) or move
    # A batch grades every trial, to know how it would have done had it stopped there.
    trial_over = not isinstance(move, Move) or (run.batch_id and move.kind == "attempt")
    if trial_over and run.task.hidden_tests and run.trials and run.trials[-1].grade is None:
        return Move("grade", run.trials[-1].number)
    return move


def settled(run: Run, status: Status) -> Run:
    """The run with its ending if it is over, and otherwise with the given status."""
    move = next_move(run)
    if isinstance(move, Move):
        return replace(run, status=status, stop_reason=None, error=None)
    run = replace(run, status="done", stop_reason=move, error=None)
    if run.final is None:
        return run
    return replace(run, status="solved" if run.final.outcome == "pass" else "unsolved")


def _spent_limit(run: Run) -> StopReason | None:
    config = run.config
    if config.token_limit and run.tokens >= config.token_limit:
        return "token_limit"
    known_cost_usd = sum(step.cost_usd or 0 for step in run.steps)
    if config.cost_limit_usd and known_cost_usd >= config.cost_limit_usd:
        return "cost_limit"
    return None
