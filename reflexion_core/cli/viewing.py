"""`reflexion runs`, `batches` and `show`."""

import textwrap
from argparse import Namespace
from dataclasses import asdict

from reflexion_core import wording
from reflexion_core.cli.output import Outcome, say
from reflexion_core.models.caller import label
from reflexion_core.records import Step
from reflexion_core.results import Experiment
from reflexion_core.runs import Run
from reflexion_core.store import Store

_LISTED = ("id", "task_id", "status", "title", "model", "trials", "tokens", "cost_usd")
_HEADINGS = {"verdict": "Evaluation", "grade": "Hidden tests"}


def runs(args: Namespace) -> Outcome:
    found = Store().search()[::-1]
    if not args.json:
        for run in found:
            trials = wording.count(run.trials, "trial")
            fork = f"  ({run.fork_label})" if run.fork_label else ""
            say(f"{run.id}  {run.status:<11}  {trials:<9}  {run.title[:60]}{fork}")
        if not found:
            say("There are no runs yet; start some with 'reflexion run TASKS'.")
    listed = [
        {name: asdict(run)[name] for name in _LISTED}
        | {"parent": run.parent_id, "batch": run.batch_id}
        for run in found
    ]
    return {"runs": listed}, 0


def batches(args: Namespace) -> Outcome:
    found = Store().experiments.recent()[::-1]
    if not args.json:
        for experiment in found:
            say(f"{experiment.id}  {experiment.name}  {wording.spending(experiment)}")
            for batch in experiment.batches if len(experiment.batches) > 1 else ():
                say(f"  {batch.id}  {batch.name}")
        if not found:
            say("There are no batches yet; 'reflexion run' and 'reflexion experiment' make them.")
    listed = [{"id": b.id, "name": b.name, "experiment": e.id} for e in found for b in e.batches]
    return {"batches": listed}, 0


def show(args: Namespace) -> Outcome:
    store = Store()
    if experiment := store.experiments.find(args.run_id):
        return _show_experiment(experiment, args)
    run = store.load(args.run_id)
    if not args.json:
        print_run(run)
    return run.to_json(), 0


def one_line(run: Run) -> str:
    marks = " ".join(wording.MARKS[t.verdict.outcome] for t in run.trials if t.verdict)
    parts = [run.id, f"{run.status:<11}", run.task.id or run.title[:40], run.fork_label, marks]
    if any(call.cut_off for step in run.steps for call in step.calls):
        parts.append("(a reply was cut off)")
    return "  ".join(filter(None, parts))


def print_run(run: Run) -> None:
    say(f"Run {run.id} · {run.status} · {wording.usage(run)}")
    if run.parent_id:
        say(f"Forked from {run.parent_id} ({run.fork_label})")
    say(f"Prompts: {wording.prompts(run)}")
    if run.config.reveal_expected:
        say("The expected answer was shown to the model.")
    say(f"\nTask\n{_indented(run.task.text)}")
    for trial in run.trials:
        say(f"\nTrial {trial.number}")
        for step in trial.steps:
            _print_step(step)
    if run.stop_reason:
        say(f"\n{run.status.capitalize()}: {wording.STOP_REASONS[run.stop_reason]}.")
    if run.error:
        say(f"\nError: {run.error}")


def _show_experiment(experiment: Experiment, args: Namespace) -> Outcome:
    # SciPy takes a second to load, which showing a run need not wait for.
    from reflexion_core.analysis.comparison import compare_all
    from reflexion_core.cli import reports

    comparisons = compare_all(experiment.batches[0], experiment.batches)
    if not args.json:
        reports.print_experiment(experiment, comparisons)
    return reports.experiment_json(experiment, comparisons), 0


def _print_step(step: Step) -> None:
    heading = [_HEADINGS.get(step.kind, step.kind.capitalize())]
    if step.verdict:
        heading.append(wording.outcome(step.verdict))
    heading += [label(call.model) for call in step.calls[:1]]
    heading.append("edit" if step.author == "user" else wording.usage(step))
    say(f"  {' · '.join(heading)}")
    say(_indented(step.verdict.feedback if step.verdict else step.text or "(empty)"))
    for warning in wording.warnings(step):
        say(_indented(f"Note: {warning}"))


def _indented(text: str) -> str:
    return textwrap.indent(text.rstrip(), "    ")
