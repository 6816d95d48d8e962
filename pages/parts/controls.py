"""The buttons that move a run, and the strip that moves between its trials."""

import streamlit as st

from pages.parts import edits, services, text
from pages.parts.services import set_place
from reflexion_core import wording
from reflexion_core.loop import engine
from reflexion_core.loop.engine import Until
from reflexion_core.loop.methods import Move, next_move
from reflexion_core.records import StepKind
from reflexion_core.runs import Run

ACTIONS: dict[Until, tuple[str, str, str]] = {
    "step": ("Step", "S", "One move: attempt, evaluate or reflect"),
    "trial": ("Finish trial", "F", "The rest of this trial"),
    "end": ("Play", "P", "Every trial until one passes or a limit is reached"),
}
_VERBS: dict[StepKind, str] = {
    "attempt": "attempt",
    "verdict": "evaluate",
    "reflection": "reflect",
    "consolidation": "consolidate memory",
    "grade": "run the hidden tests",
}


def advance(run: Run, until: Until) -> None:
    """Go on from the state that the user saw; if the run has moved since, do nothing."""
    store = services.store()
    services.worker().start(
        run.id,
        lambda session: engine.drive(
            store, run.id, session, until, only_if=lambda now: now.head_id == run.head_id
        ),
    )


def show_buttons(whole: Run, run: Run, *, working: bool) -> None:
    """`run` is the part of `whole` that is shown, which is less while it is being replayed."""
    replaying = len(run.steps) < len(whole.steps)
    move = next_move(run)
    blocked = not replaying and (working or run.status == "running" or not isinstance(move, Move))

    def go(until: Until) -> None:
        set_place(trial=None, shown=_shown_after(whole, run, until) if replaying else None)
        if not replaying:
            advance(run, until)

    for until, (label, shortcut, _) in ACTIONS.items():
        st.button(
            label,
            key=f"{until}-{run.head_id}",
            type="primary" if until == "step" else "secondary",
            shortcut=_key(shortcut),
            disabled=blocked,
            on_click=go,
            args=[until],
        )
    stop = services.worker().stop
    st.button("Stop", shortcut=_key("X"), disabled=not working, on_click=stop, args=[run.id])
    if run.stop_reason:
        start_over = {"shown": 1, "trial": None}
        hint = "Show the saved steps again, one at a time. No model is called."
        st.button("Replay", on_click=set_place, kwargs=start_over, help=hint)
    with st.container(key="status"):
        text.small(_status(run, move, working=working))


def show_strip(run: Run, selected: int, latest: int) -> None:
    def button(label: str, number: int, **options: str) -> None:
        st.button(
            label,
            key=f"to-{options.get('shortcut', number)}",
            type="primary" if number == selected and not options else "secondary",
            shortcut=_key(options.get("shortcut")),
            disabled=not 1 <= number <= latest,
            on_click=set_place,
            kwargs={"trial": number, "view": None},
        )

    button("Previous", selected - 1, shortcut="Left")
    for number in range(1, latest + 1):
        verdict = run.trials[number - 1].verdict if number <= len(run.trials) else None
        result = f"{wording.MARKS[verdict.outcome]} {wording.tally(verdict)}" if verdict else "…"
        button(f"Trial {number} · {result}".strip(), number)
    button("Next", selected + 1, shortcut="Right")
    stacked = st.query_params.get("view") == "all"
    st.button(
        "One trial" if stacked else "All trials",
        shortcut=_key("A"),
        on_click=set_place,
        kwargs={"view": None if stacked else "all"},
    )


def _key(shortcut: str | None) -> str | None:
    """Shortcuts would still fire behind an open dialog."""
    return None if edits.current() else shortcut


def _shown_after(whole: Run, run: Run, until: Until) -> int | None:
    trial = whole.steps[len(run.steps)].trial
    count = {
        "step": len(run.steps) + 1,
        "trial": sum(step.trial <= trial for step in whole.steps),
        "end": len(whole.steps),
    }[until]
    return count if count < len(whole.steps) else None


def _status(run: Run, move: object, *, working: bool) -> str:
    if run.stop_reason:
        reason = wording.STOP_REASONS[run.stop_reason]
        if run.status == "unsolved" and run.stop_reason == "passed":
            reason += ", but the hidden tests did not"
        return f"{run.status.capitalize()}: {reason}."
    if run.status == "running" and not working:
        return "Running elsewhere, such as on the command line."
    assert isinstance(move, Move)
    return f"{'Now' if working else 'Next'}: {_VERBS[move.kind]} (trial {move.trial})"
