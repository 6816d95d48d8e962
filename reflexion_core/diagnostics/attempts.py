"""What is wrong with a series of attempts."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from reflexion_core.diagnostics.findings import Finding, quoted
from reflexion_core.runs import Run, Trial

_LOOP_TIMES = 3
_CROWDED_SHARE = 0.8


def identity(trial: Trial) -> str | None:
    """What two attempts have in common if they are the same. None if it was not recorded."""
    step = trial.step("attempt")
    if step is None or (step.text is None and step.trajectory is None):
        return None
    # An attempt that gave no answer can only be told by what it did.
    actions = [s.action.text for s in trial.acting if s.action]
    return step.ballot or " ".join((step.answer or step.text or "\n".join(actions)).split())


def in_attempts(run: Run) -> Iterator[Finding]:
    trials = run.attempted
    names = [identity(trial) for trial in trials]
    for position, trial in enumerate(trials):
        yield from _loop(trial)
        yield from _crowding(trial)
        # In a vote the attempts are independent, so their order means nothing.
        if run.config.method == "self-consistency" or not position:
            continue
        name, before, step = names[position], trials[position - 1], trial.step("attempt")
        if name is not None and step and names[position - 1] is not None:
            said = quoted(step.answer or step.text or "no answer")
            if name == names[position - 1] and before.step("reflection"):
                evidence = f"It is {said} again, as in trial {before.number}."
                yield Finding("unchanged", trial.number, evidence)
            elif name != names[position - 1] and name in names[:position]:
                evidence = f"It goes back to {said}, left after trial {names.index(name) + 1}."
                yield Finding("oscillates", trial.number, evidence)
        yield from _falling(trials[max(0, position - 2) : position + 1])


def _falling(trials: list[Trial]) -> Iterator[Finding]:
    scores = [trial.verdict.score if trial.verdict else None for trial in trials]
    fell = [a is not None and b is not None and b < a for a, b in pairwise(scores)]
    if fell[-1]:
        twice = fell == [True, True]
        path = " to ".join(f"{score:.2g}" for score in scores[0 if twice else -2 :])
        yield Finding("diverges" if twice else "fell", trials[-1].number, f"It went from {path}.")


def _loop(trial: Trial) -> Iterator[Finding]:
    seen = Counter(
        (step.action.text, after.text) for step, after in pairwise(trial.acting) if step.action
    )
    for (action, _), times in seen.most_common(1):
        if times >= _LOOP_TIMES:
            what = quoted(action) if action else "A reply with no action"
            yield Finding("loops", trial.number, f"{what} got the same observation {times} times.")


def _crowding(trial: Trial) -> Iterator[Finding]:
    for step in reversed(trial.steps):
        remembers = step.memory or any(call.variables.get("history") for call in step.calls)
        for call in step.calls if remembers else ():
            used, window = call.prompt_tokens or 0, call.context_tokens
            if call.shortened:
                yield Finding("crowded", trial.number, call.shortened)
                return
            if window and used >= _CROWDED_SHARE * window:
                evidence = f"The prompt took {used:,} of the model's {window:,} tokens."
                yield Finding("crowded", trial.number, evidence)
                return
