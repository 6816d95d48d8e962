"""The Workbench with no run open: a new run on the left, existing ones on the right."""

from dataclasses import replace
from typing import Any

import streamlit as st

from pages.parts import config_form, controls, editor, lineup, services, task_form, text
from pages.parts.learn import demos
from reflexion_core import wording
from reflexion_core.config import Config
from reflexion_core.evaluators.judge import small_judge_warning
from reflexion_core.formats import bundled
from reflexion_core.loop import engine
from reflexion_core.loop.engine import Until
from reflexion_core.methods import METHODS, MethodName
from reflexion_core.models import caller
from reflexion_core.records import Task
from reflexion_core.runs import Run

_RECENT = 5
_RECORDINGS = 3


def show_start() -> None:
    new, existing = st.columns([3, 2], gap="large")
    with existing:
        _recordings()
        _recent()
    with new:
        _new_run()


def start_from(run: Run) -> None:
    """Open the form with a run's task and settings in it."""
    task_form.fill(run.task)
    config_form.start_with(run.config)
    st.query_params.clear()


def _new_run() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.heading("New run")
        st.button("Clear the task and settings", type="tertiary", on_click=_clear)
    is_first_draw = "task-prompt" not in st.session_state
    fields = task_form.draw()
    method, actions = st.container(), st.container()
    fields |= task_form.draw_extras(fields["evaluator"])
    key, base = config_form.starting_point()

    def config() -> Config:
        chosen = base.overridden(changes)
        return chosen.replace(**{f"{kind}_prompt": editor.current(original, kind)})

    title = "Settings: trials, memory, tools, models, prompts"
    with st.expander(title, key="start-settings", on_change="rerun"):
        # These fifty folded widgets would hold up the first paint. Opening them redraws.
        if is_first_draw:
            changes, compared = config_form.draw_method(key, base, method), []
        else:
            picker = st.container()
            changes = config_form.draw(key, base, top=method)
            compared = lineup.choose_methods()
        reflects_with = METHODS[changes["method"]].reflects_with
        kind = reflects_with or "reflection"
        original = changes.get(f"{kind}_prompt", base.prompt(kind))
        if not is_first_draw:
            config_form.offer_to_save("start", config)
            with picker:
                _config_picker()
    if reflects_with:
        title = METHODS[changes["method"]].reflection_title
        # Drawn only when open, since the editor makes Streamlit load pandas.
        folded = st.expander(f"{title} prompt", key="start-prompt", on_change="rerun")
        if folded.open:
            with folded:
                sketch = Run(Task(prompt=fields["prompt"] or "[the task]"), base)
                _prompt_editor(original, changes["method"], sketch)

    with actions, text.shown_errors():
        with st.container(horizontal=True, vertical_alignment="center"):
            until = _buttons()
            compare = st.button(
                "Compare methods", help="Run each method on this task, side by side"
            )
            model = caller.label(changes["actor"]["model"] or changes["model"])
            extras = {
                f"your draft {kind} prompt": reflects_with
                and editor.current(original, kind) != original,
                "the first attempt below": fields["attempt"],
                "self-written tests": changes["self_tests"] and fields["evaluator"] == "tests",
            }
            text.small(" and ".join([f"with {model}", *(name for name in extras if extras[name])]))
        config_form.remember(base.overridden(changes))
        store = services.store()
        run_id = services.next_id("run", bool(until), store.find)
        lineup_id = services.next_id("lineup", compare, store.experiments.find)
        if until:
            _begin(run_id, _task(fields), config(), until)
        if compare:
            task = _task(fields)
            lineup.start(lineup_id, task, config(), compared, task_form.title_of(task))
        if fields["evaluator"] == "judge" and (warning := small_judge_warning(config())):
            text.notice(warning, "warning")


def _buttons() -> Until | None:
    clicks: dict[Until, bool] = {
        until: st.button(label, type="primary" if until == "step" else "secondary", help=hint)
        for until, (label, _, hint) in controls.ACTIONS.items()
    }
    return next((until for until, clicked in clicks.items() if clicked), None)


def _task(fields: dict[str, Any]) -> Task:
    example = next(
        (e.task for e in task_form.examples() if e.task.prompt == fields["prompt"]), None
    )
    return Task(**fields | {"prompt": fields["prompt"] or "", "id": example and example.id})


def _begin(run_id: str, task: Task, config: Config, until: Until) -> None:
    run = replace(engine.new_run(task, config, name=task_form.title_of(task)), id=run_id)
    services.keep(run)
    controls.advance(run, until)
    services.open_run(run.id)


def _clear() -> None:
    task_form.fill(Task(prompt=""))
    config_form.start_with(None)
    st.session_state.update({"example": None, "saved-config": None})


def _config_picker() -> None:
    def chosen() -> None:
        name = st.session_state["saved-config"]
        config_form.start_with(services.store().settings.config(name) if name else None)

    if names := services.store().settings.config_names():
        st.selectbox(
            "Saved configuration",
            names,
            index=None,
            key="saved-config",
            persist_state="session",
            on_change=chosen,
            placeholder="The defaults",
            help="A draft reflection prompt stays in force until you discard it.",
        )


def _prompt_editor(original: str, method: MethodName, sketch: Run) -> None:
    config = sketch.config.model_copy(update={"method": method})
    kind = config.reflection_kind or ""
    template = editor.edit(original, kind)
    unchanged = template == original
    st.button("Discard changes", on_click=editor.discard, args=[kind], disabled=unchanged)
    editor.preview(template, replace(sketch, config=config))


def _recordings() -> None:
    text.heading("Recorded runs")
    st.caption("Real runs, selected as examples and unedited. Step through one with no download.")
    for run in bundled.recordings()[:_RECORDINGS]:
        if demos.card(run):
            bundled.keep(services.store(), run.id)
            services.open_run(run.id, shown=1)
    st.page_link(services.page("learn"), label="More recordings, and lessons on them, in Learn")


def _recent() -> None:
    recent = services.store().search(limit=_RECENT)
    if recent:
        text.heading("Recent runs")
    for run in recent:
        about = [run.status, wording.count(run.trials, "trial")]
        about += [run.fork_label] if run.fork_label else []
        if text.card(run.title, " · ".join(about), "Open", f"recent-{run.id}"):
            services.open_run(run.id)
