"""A run's configuration: models, loop settings and prompts. It never holds a key."""

from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from reflexion_core.errors import InputError
from reflexion_core.prompts.catalogue import KINDS, check_prompt, default_text
from reflexion_core.prompts.template import placeholders
from reflexion_core.records import Input

RoleName = Literal["actor", "reflector", "judge"]
RetrySees = Literal["both", "reflections", "feedback", "attempt", "nothing"]
MemoryKind = Literal["window", "consolidate"]

ROLES: tuple[RoleName, ...] = ("actor", "reflector", "judge")
DEFAULT_TEMPERATURE: dict[RoleName, float] = {"actor": 0.7, "reflector": 0.7, "judge": 0.0}


def checked_address(address: str | None) -> str | None:
    """A server's URL, refused if it could carry a secret into the database."""
    if address is None or not (address := address.strip()):
        return None
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("The server address is not a URL; write it as http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError(
            "The server address holds a password or a query, which would be stored with the run; "
            "remove it and save the key for that address in Settings."
        )
    return address


class _ModelFields(Input):
    api_base: str | None = None

    _address = field_validator("api_base")(checked_address)


class Role(_ModelFields):
    """One role's own model and sampling. What is left out comes from the Config."""

    model: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    context_tokens: int | None = Field(default=None, ge=256)


@dataclass(frozen=True)
class Model:
    """A role's settings with the shared ones filled in."""

    name: str
    api_base: str | None = None
    temperature: float = 0.0
    max_tokens: int | None = None
    context_tokens: int | None = None


class Config(_ModelFields):
    """How a run works. Templates and addresses are checked when it is made."""

    model: str = "local"
    actor: Role = Field(default_factory=Role)
    reflector: Role = Field(default_factory=Role)
    judge: Role = Field(default_factory=Role)

    method: Literal["reflexion"] = "reflexion"
    trials: int = Field(default=4, ge=1, le=1000)
    retry_sees: RetrySees = "both"
    memory: MemoryKind = "window"
    memory_size: int = Field(default=3, ge=0)
    reflect_after_last: bool = False
    reveal_expected: bool = False
    placebo: bool = False
    token_limit: int | None = Field(default=None, ge=1)
    cost_limit_usd: float | None = Field(default=None, gt=0)
    seed: int | None = None
    test_timeout_s: float | None = Field(default=None, gt=0, le=600)
    call_timeout_s: float = Field(default=600.0, gt=0)

    actor_prompt: str = Field(default_factory=lambda: default_text("actor"))
    attempt_prompt: str = Field(default_factory=lambda: default_text("attempt"))
    retry_prompt: str = Field(default_factory=lambda: default_text("retry"))
    reflection_prompt: str = Field(default_factory=lambda: default_text("reflection"))
    judge_prompt: str = Field(default_factory=lambda: default_text("judge"))
    consolidation_prompt: str = Field(default_factory=lambda: default_text("consolidation"))

    actor_function: str | None = None
    evaluator_function: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.model.strip():
            raise InputError("The model's name is empty; use local, or a litellm name.")
        for name in KINDS:
            check_prompt(name, getattr(self, f"{name}_prompt"))
        if self.shows_reflections and "reflections" not in placeholders(self.retry_prompt):
            raise InputError(
                "The retry prompt has no {reflections}, so no lesson would reach the actor; "
                "add it, or change what the retry sees."
            )
        return self

    @property
    def actor_name(self) -> str:
        return self.actor_function or self.model_for("actor").name

    @property
    def shows_reflections(self) -> bool:
        return self.retry_sees in ("both", "reflections") and self.memory_size > 0

    @property
    def shows_feedback(self) -> bool:
        return self.retry_sees in ("both", "feedback")

    @property
    def shows_attempt(self) -> bool:
        return self.shows_feedback or self.retry_sees == "attempt"

    def hearing_reflections(self) -> Self:
        """The nearest configuration in which the retry sees reflections."""
        retry_sees = "both" if self.shows_attempt else "reflections"
        return self.replace(retry_sees=retry_sees, memory_size=self.memory_size or 1)

    def model_for(self, role: RoleName) -> Model:
        own: Role = getattr(self, role)
        name = (own.model or self.model).strip()
        # The shared address suits a role's own model only if the provider is the same.
        shared = self.api_base if _provider(name) == _provider(self.model) else None
        temperature = DEFAULT_TEMPERATURE[role] if own.temperature is None else own.temperature
        return Model(name, own.api_base or shared, temperature, own.max_tokens, own.context_tokens)

    def json_of_changes(self, base: "Config") -> str:
        """Only what differs, so that later changes to the base still come through."""
        return self.model_dump_json(include={n for n, value in self if value != getattr(base, n)})

    def overridden(self, changes: dict[str, Any]) -> Self:
        """Apply changes, where a dict changes some fields of a role."""
        changes = dict(changes)
        if "model" in changes and _provider(changes["model"]) != _provider(self.model):
            changes.setdefault("api_base", None)
        for role in ROLES:
            if isinstance(changes.get(role), dict):
                changes[role] = getattr(self, role).replace(**changes[role])
        return self.replace(**changes)


def _provider(model: str) -> str:
    prefix, slash, _ = model.strip().partition("/")
    return prefix if slash or prefix == "local" else ""
