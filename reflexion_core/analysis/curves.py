"""One batch's figures. Runs with no result are counted apart and left out of every rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from reflexion_core.analysis.statistics import Interval, wilson
from reflexion_core.records import total_cost
from reflexion_core.results import Batch
from reflexion_core.wording import count, money


@dataclass(frozen=True)
class Point:
    """The batch, had every run stopped at this trial at the latest. Usage is for one run."""

    trial: int
    solved: int
    rate: float
    interval: Interval
    tokens: float
    cost_usd: float | None


def curve(batch: Batch) -> list[Point]:
    runs = batch.scored
    # With repeats the interval is still that of the number of tasks, which is cautious.
    tasks = len({run.task_id for run in runs})
    points = []
    for trial in range(1, batch.trials + 1) if runs else ():
        solved = sum(run.solved_at(trial) for run in runs)
        rate, cost_usd = solved / len(runs), total_cost(run.at(trial).cost_usd for run in runs)
        tokens = fmean(run.at(trial).tokens for run in runs)
        interval = wilson(round(rate * tasks), tasks)
        points.append(
            Point(trial, solved, rate, interval, tokens, cost_usd and cost_usd / len(runs))
        )
    return points


def batch_json(batch: Batch) -> dict[str, Any]:
    """The BATCH object of the command line's --json output."""
    runs, trials = batch.scored, range(1, batch.trials + 1)
    checked = [t for run in runs for t in run.trials if None not in (t.passed, t.passed_hidden)]
    return {
        "id": batch.id,
        "name": batch.name,
        "tasks": len({run.task_id for run in batch.runs}),
        "runs": len(batch.runs),
        "scored": len(runs),
        "errors": sum(run.status == "error" for run in batch.runs),
        "solved": sum(run.solved for run in runs),
        "solved_by_trial": [sum(run.solved_at(trial) for run in runs) for trial in trials],
        "ever_solved": sum(any(map(run.solved_at, trials)) for run in runs),
        "right_to_wrong": sum(any(map(run.solved_at, trials)) and not run.solved for run in runs),
        "hidden_tests": {
            "attempts": len(checked),
            "false_passes": sum(bool(t.passed and not t.passed_hidden) for t in checked),
            "false_fails": sum(bool(t.passed_hidden and not t.passed) for t in checked),
        },
        "tokens": sum(run.tokens for run in batch.runs),
        "cost_usd": total_cost(run.cost_usd for run in batch.runs),
    }


def overview(batches: Sequence[Batch]) -> list[dict[str, str]]:
    """Each batch's figures in words, by title."""
    curves = [curve(batch) for batch in batches]
    allowance = min((points[-1].tokens for points in curves if points), default=0.0)
    rows = []
    for batch, points in zip(batches, curves, strict=True):
        if not points:
            rows.append({"Solved": "no result yet"})
            continue
        figures, last = batch_json(batch), points[-1]
        interval = "{:.0%} to {:.0%}".format(*last.interval)
        row = {
            "Solved": f"{last.solved} of {figures['scored']} ({last.rate:.0%}; {interval})",
            "By trial": ", ".join(str(point.solved) for point in points),
            "Ever solved": str(figures["ever_solved"]),
            "Right, then wrong": str(figures["right_to_wrong"]),
            "Tokens a run": f"{last.tokens:,.0f}",
            "Cost a run": money(last.cost_usd).removeprefix("cost "),
        }
        if len(batches) > 1:
            within = [point for point in points if point.tokens <= allowance]
            reached = (
                f"{within[-1].solved} (trial {within[-1].trial})" if within else "no trial fits"
            )
            row[f"Solved within {allowance:,.0f} tokens a run"] = reached
        if (hidden := figures["hidden_tests"])["attempts"]:
            passes, fails = hidden["false_passes"], hidden["false_fails"]
            kinds = f" ({passes} passed, {fails} failed wrongly)" if passes or fails else ""
            row["Evaluator disagreed with hidden tests"] = (
                f"{passes + fails} of {count(hidden['attempts'], 'attempt')}{kinds}"
            )
        rows.append(row)
    return rows


def cautions(batches: Sequence[Batch]) -> list[str]:
    """What limits the meaning of these batches' figures."""
    found = []
    if guided := {run.task_id for batch in batches for run in batch.runs if run.oracle_guided}:
        found.append(
            f"Oracle-guided: on {count(len(guided), 'task')} the check that stops the loop also "
            "grades it, so any retrying raises the curve. Only the gap between arms says more."
        )
    first = batches[0].config
    if len(batches) > 1 and not first.shows_feedback and any(map(_sees_both, batches)):
        found.append(
            "An arm that reflects sees the feedback too. What the lesson itself adds shows only "
            "against the feedback or placebo arm."
        )
    if len({batch.trials for batch in batches}) > 1:
        found.append("These batches had different trial limits; compare them at the same trial.")
    for batch in batches:
        if batch.config.reveal_expected:
            found.append(f"In {batch.name}, the feedback gave the expected answer away.")
    runs = [run for batch in batches for run in batch.runs]
    if missing := sum(not run.scored for run in runs):
        errors = sum(run.status == "error" for run in runs)
        found.append(
            f"Left out: {count(missing, 'run')} with no result, {errors} of them in error."
        )
    return found


def _sees_both(batch: Batch) -> bool:
    return batch.config.shows_feedback and batch.config.shows_reflections
