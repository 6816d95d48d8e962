"""`reflexion run`, `resume` and `fork`."""

from argparse import Namespace
from dataclasses import replace

from reflexion_core import wording
from reflexion_core.cli import options
from reflexion_core.cli.output import Outcome, Progress, complain, say
from reflexion_core.cli.viewing import one_line, print_run
from reflexion_core.errors import BusyError, InputError
from reflexion_core.experiments import batches
from reflexion_core.loop import engine, forks
from reflexion_core.loop.methods import Move, next_move
from reflexion_core.loop.session import Session
from reflexion_core.runs import FINISHED, Run
from reflexion_core.store import Store


def run(args: Namespace) -> Outcome:
    store = Store()
    tasks = options.chosen_tasks(args)[: args.limit]
    queued = batches.queued_runs(tasks, options.new_config(args, store))
    session = options.ready_session(args, queued)
    batch_id = store.add_batch(args.tasks.name, queued)
    played, status = _play(args, store, queued, session)
    if not args.json:
        _sum_up(played)
    return {"batch": batch_id, "runs": [run.to_json() for run in played]}, status


def resume(args: Namespace) -> Outcome:
    store = Store()
    run_ids = list(dict.fromkeys(args.run_ids)) or [
        run.id for run in reversed(store.search(statuses=["queued", "interrupted", "error"]))
    ]
    changes = options.config_changes(args, store)
    stored = [store.load(run_id) for run_id in run_ids[: args.limit]]
    planned = [replace(run, config=run.config.overridden(changes)) for run in stored]
    unfinished = [run for run in planned if isinstance(next_move(run), Move)]
    # Checked before any change is saved, so a mistyped flag leaves the runs as they were.
    session = options.ready_session(args, unfinished)
    for run in planned if changes else []:
        try:
            if run in unfinished or run.status not in FINISHED:
                engine.reconfigure(store, run.id, changes)
        except BusyError as error:
            complain(str(error))
    played, status = _play(args, store, planned, session)
    if not args.json:
        _sum_up(played)
    return {"runs": [run.to_json() for run in played]}, status


def fork(args: Namespace) -> Outcome:
    if args.reflection is not None and args.reflection_prompt:
        raise InputError("--reflection and --reflection-prompt exclude each other; give only one.")
    store = Store()
    parent = store.load(args.run_id)
    changes = options.config_changes(args, store)
    template = changes.pop("reflection_prompt", None)
    parent = replace(parent, config=parent.config.overridden(changes))
    if args.reflection is None:
        child = forks.reflect_again(parent, args.trial, template)
    else:
        child = forks.rewrite_reflection(parent, args.trial, args.reflection)
    session = options.ready_session(args, [child])
    (played,), status = _play(args, store, [store.add(child)], session)
    if not args.json:
        print_run(played)
    return played.to_json(), status


def _play(
    args: Namespace, store: Store, runs: list[Run], session: Session
) -> tuple[list[Run], int]:
    at_once = args.concurrency or min(
        (batches.default_concurrency(r.config) for r in runs), default=1
    )
    faults: set[str] = set()
    with Progress() as progress:
        progress.show(f"0 of {wording.count(len(runs), 'run')}", 0)
        results = batches.play_all(store, [run.id for run in runs], session, at_once)
        for done, (run_id, error) in enumerate(results, 1):
            progress.show(f"{done} of {wording.count(len(runs), 'run')}", done / len(runs))
            if not args.json:
                say(one_line(store.load(run_id)))
            if error and str(error) not in faults:
                faults.add(str(error))
                complain(str(error))
    played = [store.load(run.id) for run in runs]
    return played, 0 if all(run.status in FINISHED for run in played) else 1


def _sum_up(runs: list[Run]) -> None:
    if not runs:
        say("There is nothing to resume.")
        return
    solved = sum(run.status == "solved" for run in runs)
    tokens = wording.count(sum(run.tokens for run in runs), "token")
    say(f"Solved {solved} of {len(runs)} · {tokens}. 'reflexion show RUN_ID' shows a run.")
    if unfinished := sum(run.status not in FINISHED for run in runs):
        say(f"{unfinished} did not finish; 'reflexion resume' goes on with them.")
