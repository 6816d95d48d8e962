"""What whoever drives a run lends to it, and the checks made before a step spends anything."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import get_args

from reflexion_core import sandbox
from reflexion_core.config import Config, Model, RoleName
from reflexion_core.errors import DownloadNeededError
from reflexion_core.loop import functions
from reflexion_core.loop.functions import Function
from reflexion_core.loop.methods import Move
from reflexion_core.models import caller, local
from reflexion_core.records import StepKind, Task

EVERY_KIND: tuple[StepKind, ...] = get_args(StepKind)


@dataclass
class Session:
    actor: Function | None = None
    evaluator: Function | None = None
    allow_download: bool = False
    cancel: threading.Event = field(default_factory=threading.Event)
    pause: threading.Event = field(default_factory=threading.Event)
    """Unlike `cancel`, this lets a batch's calls in flight finish."""
    gate: Callable[[], None] = lambda: None
    """Asked before each attempt and reflection; may raise StoppedError."""
    on_request: Callable[[], None] = lambda: None
    """Told before every call to a model or to the user's own actor; may raise too."""
    on_move: Callable[[Move], None] = lambda move: None
    on_text: Callable[[str, str], None] | None = None
    on_wait: Callable[[str, float | None], None] = lambda message, fraction: None
    """Told what the work is waiting for and, of a download, how far it is."""

    def quiet(self) -> "Session":
        """For one of many runs, whose text and waits would drown the progress of all."""
        return replace(self, on_text=None, on_move=lambda _: None, on_wait=lambda *_: None)

    def own_actor(self, config: Config) -> Function | None:
        name = config.actor_function
        return self.actor or (functions.load(name) if name else None)

    def own_evaluator(self, config: Config) -> Function | None:
        name = config.evaluator_function
        return self.evaluator or (functions.load(name) if name else None)

    def prepare(self, task: Task, config: Config, kinds: Iterable[StepKind] = EVERY_KIND) -> None:
        """Raise what would stop steps of these kinds, and download a model if that is allowed."""
        runs_code = task.hidden_tests or (task.evaluator == "tests" and not self.evaluator)
        if runs_code:
            sandbox.require()
        roles = {self._role(kind, task, config) for kind in kinds}
        for role in sorted(filter(None, roles)):
            self.prepare_model(config.model_for(role), priced=bool(config.cost_limit_usd))

    def prepare_model(self, model: Model, *, priced: bool = False) -> None:
        try:
            caller.require(model, priced=priced)
        except DownloadNeededError:
            if not self.allow_download:
                raise
            local.install(model.name, self.on_wait, self.cancel)
            self.on_wait("", None)

    def _role(self, kind: StepKind, task: Task, config: Config) -> RoleName | None:
        """The role whose model a step of this kind calls, if any."""
        if kind == "attempt":
            return None if self.own_actor(config) else "actor"
        if kind == "verdict":
            return "judge" if not self.own_evaluator(config) and task.evaluator == "judge" else None
        reflects = config.reflect_after_last or (config.shows_reflections and config.trials > 1)
        return "reflector" if kind != "grade" and reflects else None
