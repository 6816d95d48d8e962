"""`reflexion grade`."""

import os
from argparse import Namespace

from reflexion_core import wording
from reflexion_core.cli import options
from reflexion_core.cli.output import Outcome, Progress, complain, say
from reflexion_core.experiments import batches
from reflexion_core.formats.attempts import read_attempts
from reflexion_core.records import Verdict
from reflexion_core.runs import verdict_json
from reflexion_core.store import Store


def grade(args: Namespace) -> Outcome:
    config = options.new_config(args, Store())
    attempts = read_attempts(args.attempts, options.chosen_tasks(args))[: args.limit]
    tasks = {attempt.task.id: attempt.task for attempt in attempts}
    runs = {run.task.id: run for run in batches.queued_runs(tasks.values(), config)}
    session = options.ready_session(args, runs.values(), ["verdict"])
    judged = any(run.task.evaluator == "judge" for run in runs.values())
    at_once = args.concurrency or (
        batches.default_concurrency(config) if judged else os.cpu_count()
    )

    verdicts: dict[int, Verdict] = {}
    given = [(runs[attempt.task.id], attempt.completion) for attempt in attempts]
    with Progress() as progress:
        for position, verdict in batches.grade_all(given, session, at_once or 1):
            verdicts[position] = verdict
            progress.show(f"{len(verdicts)} of {len(given)} graded", len(verdicts) / len(given))

    graded = [(attempt.task_id, verdicts[position]) for position, attempt in enumerate(attempts)]
    if not args.json:
        for task_id, verdict in graded:
            why = "" if verdict.outcome == "pass" else " ".join(verdict.feedback.split())[:120]
            say(f"{wording.outcome(verdict):<12}  {task_id}  {why}".rstrip())
        say(f"Passed {sum(verdict.outcome == 'pass' for _, verdict in graded)} of {len(graded)}.")
    faults = {verdict.feedback for _, verdict in graded if verdict.outcome == "unscored"}
    for fault in sorted(faults):
        complain(fault)
    listed = [{"task_id": task_id, **(verdict_json(verdict) or {})} for task_id, verdict in graded]
    return {"verdicts": listed}, 1 if faults else 0
