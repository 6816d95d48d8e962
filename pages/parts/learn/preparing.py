"""Getting the model and the sandbox ready, so that nobody waits for them in class."""

from functools import partial

import streamlit as st

from pages.parts import jobs, services, text
from reflexion_core import sandbox, wording
from reflexion_core.config import ROLES, Config
from reflexion_core.errors import SandboxError
from reflexion_core.loop.session import Session
from reflexion_core.models import caller, local

_KEY = "prepare-for-class"


def has_model() -> bool:
    """Whether a live step could start with no download."""
    config = services.store().settings.defaults()
    names = (config.model_for(role).name for role in ROLES)
    return all(local.is_installed(name) for name in names if local.is_local(name))


def show_preparing() -> None:
    config = services.store().settings.defaults()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.small(
            "Only writing your own reflection and trying a prompt call a model. This fetches "
            f"{caller.label(config.model)} if need be, warms it up, and checks the sandbox."
        )
        if st.button("Prepare for class"):
            services.worker().start(_KEY, partial(_prepare, config))
    jobs.show_job(_KEY, "Getting ready…")
    if (job := services.worker().job(_KEY)) and job.result:
        text.notice(job.result, "pass")


def check_models(config: Config, session: Session) -> str:
    """Call each model once, and say how that went."""
    chosen = [config.model_for(role) for role in ROLES]
    lines = []
    for model in {(model.name, model.api_base): model for model in chosen}.values():
        session.prepare_model(model)
        call = caller.check_connection(model, session.cancel)
        took = wording.duration(call.latency_ms / 1000)
        lines.append(f"{caller.label(model.name)} answered in {took}.")
    return "\n".join(lines)


def _prepare(config: Config, session: Session) -> str:
    if sandbox.run_python("print(6 * 7)", cancel=session.cancel).output.strip() != "42":
        raise SandboxError("A test program did not run in the sandbox; see Settings.")
    answered = check_models(config, session)
    return f"Ready for class.\n{answered}\nA test program ran. {sandbox.status().description}"
