"""The widgets for a configuration. They give changes for `Config.overridden`."""

import json
from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.parts import text
from pages.parts.services import kept, store
from reflexion_core.config import DEFAULT_TEMPERATURE, ROLES, Config, Role, RoleName
from reflexion_core.prompts.catalogue import KINDS
from reflexion_core.records import new_id

Changes = dict[str, Any]

_RETRY_SEES = {
    "both": "Reflections, and its last attempt with the feedback",
    "reflections": "Reflections only",
    "feedback": "Its last attempt with the feedback only",
    "attempt": "Its last attempt only",
    "nothing": "Nothing new (a plain retry)",
}
_MEMORY = {"window": "Drop the oldest", "consolidate": "Have the model merge them"}
_MODEL_HELP = (
    "`local` is the built-in model and needs no key. Any litellm name works too: "
    "`openai/gpt-4o-mini`, `anthropic/claude-sonnet-4-5`, `ollama_chat/llama3.2`, "
    "or `openai/NAME` with a server address."
)


def starting_point() -> tuple[str, Config]:
    """The key and configuration for a new run's settings, as they were last left."""
    if "start-config" not in st.session_state:
        changed = json.loads(store().settings.draft("settings") or "{}")
        start_with(store().settings.defaults().replace(**changed))
    key, config = st.session_state["start-config"]
    return key, config


def start_with(config: Config | None) -> None:
    """None goes back to the defaults."""
    config = config or store().settings.defaults()
    st.session_state["start-config"] = new_id(), config
    remember(config)


def remember(config: Config) -> None:
    changed = config.json_of_changes(store().settings.defaults())
    if changed != store().settings.draft("settings"):
        store().settings.save_draft("settings", changed)


def draw(key: str, base: Config, *, with_trials: bool = True) -> Changes:
    """`key` must change when `base` does, or the widgets keep their values."""
    loop, models, prompts = st.tabs(["Loop", "Models", "Other prompts"])
    with loop:
        changes = _loop(_Fields(key, base), with_trials)
    with models:
        changes |= draw_models(key, base)
    with prompts:
        changes |= _prompts(_Fields(key, base))
    return changes


def draw_models(key: str, base: Config) -> Changes:
    form = _Fields(key, base)
    name, address = st.columns(2)
    form.add(name.text_input, "model", "Model", help=_MODEL_HELP)
    form.add(
        address.text_input,
        "api_base",
        "Server address",
        placeholder="Optional",
        help="For Ollama, vLLM or a gateway, such as `http://localhost:8000/v1`.",
    )
    with st.expander("Each role's own model and sampling", type="compact"):
        roles = {role: _role(f"{key}-{role}", role, getattr(base, role)) for role in ROLES}
    return form.values | roles


def offer_to_save(key: str, make_config: Callable[[], Config]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Save these settings and prompts as", key=f"{key}-name")
        clicked = st.button("Save configuration", key=f"{key}-save")
    if clicked:
        with text.shown_errors():
            known = name.strip() in store().settings.config_names()
            store().settings.save_config(name, make_config())
            text.notice(f"{'Replaced' if known else 'Saved as'} {name.strip()}.", "pass")


class _Fields:
    """Widgets that start from a record's fields and collect their values."""

    def __init__(self, key: str, record: Config | Role) -> None:
        self.key, self.record = key, record
        self.values: Changes = {}

    def add(self, widget: Callable[..., Any], field: str, label: str, **options: Any) -> None:
        self._draw(widget, field, label, value=getattr(self.record, field), **options)

    def optional(self, widget: Callable[..., Any], field: str, label: str, **options: Any) -> None:
        """A number that may be cleared, which Streamlit allows only if `value` is None."""
        st.session_state.setdefault(f"{self.key}-{field}", getattr(self.record, field))
        self._draw(widget, field, label, value=None, **options)

    def choice(self, widget: Callable[..., Any], field: str, label: str, names: Changes) -> None:
        index = list(names).index(getattr(self.record, field))
        self._draw(widget, field, label, options=list(names), index=index, format_func=names.get)

    def _draw(self, widget: Callable[..., Any], field: str, label: str, **options: Any) -> None:
        self.values[field] = widget(label, **kept(f"{self.key}-{field}"), **options)


def _loop(form: _Fields, with_trials: bool) -> Changes:
    trials, sees = st.columns([1, 2]) if with_trials else (None, st.container())
    if trials:
        form.add(trials.number_input, "trials", "Trials, at most", min_value=1, max_value=1000)
    form.choice(sees.selectbox, "retry_sees", "The retry sees", _RETRY_SEES)
    size, full = st.columns([1, 2])
    form.add(size.number_input, "memory_size", "Reflections in memory", min_value=0)
    form.choice(full.selectbox, "memory", "When there are more", _MEMORY)

    tokens, cost, seed = st.columns(3)
    form.optional(tokens.number_input, "token_limit", "Token limit", step=1000, placeholder="None")
    form.optional(cost.number_input, "cost_limit_usd", "Cost limit, USD", placeholder="None")
    form.optional(seed.number_input, "seed", "Seed", step=1, placeholder="Random")
    tests, calls, _ = st.columns(3)
    form.optional(
        tests.number_input, "test_timeout_s", "Seconds for a test", step=1.0, placeholder="Auto"
    )
    form.add(calls.number_input, "call_timeout_s", "Seconds for a call", step=30.0, format="%g")

    form.add(st.checkbox, "reflect_after_last", "Reflect after the last trial too")
    form.add(
        st.checkbox,
        "reveal_expected",
        "Put the expected answer in the feedback",
        help="The run is then marked, since solving it proves nothing.",
    )
    return form.values


def _role(key: str, role: RoleName, own: Role) -> Changes:
    form = _Fields(key, own)
    title = role.capitalize()
    name, address = st.columns(2)
    form.add(name.text_input, "model", f"{title} model", placeholder="As above")
    form.add(address.text_input, "api_base", f"{title} server address", placeholder="As above")
    heat, reply, window = st.columns(3)
    usual = str(DEFAULT_TEMPERATURE[role])
    form.optional(heat.number_input, "temperature", "Temperature", step=0.1, placeholder=usual)
    form.optional(reply.number_input, "max_tokens", "Reply tokens", step=64, placeholder="Auto")
    form.optional(
        window.number_input, "context_tokens", "Context tokens", step=1024, placeholder="Auto"
    )
    return form.values | {"model": (form.values["model"] or "").strip() or None}


def _prompts(form: _Fields) -> Changes:
    for name, kind in KINDS.items():
        if name != "reflection":
            meanings = "\n".join(f"- `{{{v}}}`: {meaning}" for v, meaning in kind.variables.items())
            label = kind.title.capitalize()
            form.add(st.text_area, f"{name}_prompt", label, height="content", help=meanings)
    st.caption(
        "In the retry and judge prompts, a paragraph whose placeholders are empty is left out."
    )
    return form.values
