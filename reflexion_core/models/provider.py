"""One request through litellm. No other module imports it, and this one does so on first use."""

import asyncio
import concurrent.futures
import os
import threading
import time
import warnings
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from reflexion_core.config import Model
from reflexion_core.errors import InputError, ModelError, StoppedError, WorkbenchError
from reflexion_core.models import faults, keys
from reflexion_core.records import Message

# Ollama drops the start of a longer prompt without a word, unless it is given num_ctx.
_OLLAMA_CONTEXT_TOKENS = 4096
_SHOW_EVERY_S = 0.05
_start_lock = threading.Lock()
_T = TypeVar("_T")


@dataclass(frozen=True)
class Request:
    model: Model
    messages: Sequence[Message]
    parameters: dict[str, Any]
    timeout_s: float
    api_key: str | None = None


@dataclass(frozen=True)
class Reply:
    content: str
    reasoning: str
    cut_off: bool
    prompt_tokens: int
    reply_tokens: int
    cost_usd: float | None


@dataclass(frozen=True)
class Search:
    query: str
    provider: str
    api_base: str | None
    key_variable: str | None
    """To name if the key is refused."""
    results: int
    timeout_s: float


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


def provider_of(model: Model) -> str:
    """The provider's name, or InputError. No request is made."""
    litellm = _litellm()
    prefix, _, rest = model.name.partition("/")
    if rest and prefix in litellm.provider_list:
        return prefix
    try:
        return str(litellm.get_llm_provider(model.name)[1])
    except litellm.BadRequestError:
        example = f"openai/{model.name}" if model.api_base else "openai/gpt-4o-mini"
        raise InputError(
            f"The model '{model.name}' is unknown; put its provider in front, as in {example} "
            "or ollama_chat/llama3.2, or use local for the built-in model."
        ) from None


def context_tokens(model: Model) -> int | None:
    if provider_of(model).startswith("ollama"):
        return _OLLAMA_CONTEXT_TOKENS
    window: int | None = _listed(model).get("max_input_tokens")
    return window


def has_price(model: Model) -> bool:
    return provider_of(model).startswith("ollama") or "input_cost_per_token" in _listed(model)


def price_usd(model: Model, prompt_tokens: int, reply_tokens: int) -> float | None:
    listed = _listed(model)
    if not has_price(model):
        return None
    sent, got = (listed.get(f"{part}_cost_per_token", 0.0) for part in ("input", "output"))
    return float(sent * prompt_tokens + got * reply_tokens)


def count_tokens(messages: Sequence[Message]) -> int:
    """An estimate from the bundled tokenizer; the model's own may count otherwise."""
    return int(_litellm().token_counter(messages=list(messages)))


def usable_parameters(model: Model, wanted: dict[str, Any]) -> dict[str, Any]:
    """Leave out what this model does not take, so that a step records what was really sent."""
    provider = provider_of(model)
    sampling = {name: wanted[name] for name in ("temperature", "seed") if name in wanted}
    taken = _litellm().get_optional_params(
        model=model.name.removeprefix(f"{provider}/"),
        custom_llm_provider=provider,
        drop_params=True,
        **sampling,
    )
    # Providers rename and nest these (random_seed, extra_body), so look for the word.
    usable = {k: v for k, v in wanted.items() if k not in sampling or k in str(taken)}
    if provider.startswith("ollama") and model.context_tokens:
        usable["num_ctx"] = model.context_tokens
    return usable


def send(
    request: Request, cancel: threading.Event, on_text: Callable[[str, str], None] | None
) -> Reply:
    """Make one request, streamed if `on_text` wants the content and reasoning so far."""
    provider = provider_of(request.model)
    future = _finished(_exchange(request, provider, on_text), request.timeout_s, cancel)
    try:
        return future.result()
    except ModelError:
        raise
    except (TimeoutError, _litellm().Timeout):
        raise faults.timed_out(request.model, request.timeout_s) from None
    except Exception as error:
        # Not only openai.APIError: some providers raise bare exceptions. The cause is
        # dropped because its text may hold the key.
        raise faults.explain(error, request.model, provider) from None


def search(request: Search, cancel: threading.Event) -> list[Hit]:
    """One web search. Any fault is a WorkbenchError that holds no key."""
    keys.export()
    work = _litellm().asearch(
        query=request.query,
        search_provider=request.provider,
        max_results=request.results,
        api_base=request.api_base,
        api_key=keys.key_for(request.provider, request.api_base),
        timeout=request.timeout_s,
    )
    future = _finished(work, request.timeout_s, cancel)
    try:
        return [Hit(hit.title, hit.url, hit.snippet) for hit in future.result().results]
    except (TimeoutError, _litellm().Timeout):
        cause, advice = f"no reply in {request.timeout_s:g} s", "try again in a moment"
    except Exception as error:
        # Scrubbed before it is cut, or half a key would get through.
        cause = " ".join(keys.scrub(str(error)).split()).removeprefix("litellm.")[:200].rstrip(".")
        advice = "check the provider and its address, then try again"
        if getattr(error, "status_code", None) in (401, 403) and request.key_variable:
            advice = f"save a valid key as {request.key_variable} in Settings"
    raise WorkbenchError(f"Web search by {request.provider} failed ({cause}); {advice}.")


def _finished(
    work: Coroutine[Any, Any, _T], timeout_s: float, cancel: threading.Event
) -> concurrent.futures.Future[_T]:
    # Async, because cancelling a task closes its connection even while the server is silent.
    future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, timeout_s), _event_loop())
    try:
        while not concurrent.futures.wait([future], timeout=0.05).done:
            if cancel.is_set():
                raise StoppedError
    finally:
        future.cancel()
    return future


async def _exchange(
    request: Request, provider: str, on_text: Callable[[str, str], None] | None
) -> Reply:
    model = request.model
    streaming = {"stream": True, "stream_options": {"include_usage": True}} if on_text else {}
    response = await _litellm().acompletion(
        model=model.name,
        messages=[dict(message) for message in request.messages],
        api_base=model.api_base,
        api_key=request.api_key or keys.key_for(provider, model.api_base),
        timeout=request.timeout_s,
        max_retries=0,
        drop_params=True,
        **request.parameters,
        **streaming,
    )
    if on_text:
        return await _read_stream(response, request, on_text)
    for choice in response.choices[:1]:
        message, finish = choice.message, choice.finish_reason
        reasoning = getattr(message, "reasoning_content", None) or ""
        content = message.content or getattr(message, "refusal", None) or ""
        # An empty text is what the model said. No text, and no reason for that, is the server's.
        if content or reasoning or message.content == "" or finish in ("length", "content_filter"):
            return _reply(request, content, reasoning, finish, response.usage)
    raise faults.PassingError(f"{model.name} sent a reply with nothing in it; try again.")


async def _read_stream(stream: Any, request: Request, on_text: Callable[[str, str], None]) -> Reply:
    content, reasoning, finish, usage, shown_at = "", "", None, None, 0.0
    try:
        async for chunk in stream:
            usage = getattr(chunk, "usage", None) or usage
            for choice in chunk.choices[:1]:
                content += choice.delta.content or ""
                reasoning += getattr(choice.delta, "reasoning_content", None) or ""
                finish = choice.finish_reason or finish
            # Each showing reads the whole text again, and no page draws faster than this.
            if time.monotonic() - shown_at > _SHOW_EVERY_S:
                on_text(content, reasoning)
                shown_at = time.monotonic()
        # litellm makes up a "stop" for a stream that simply ended.
        finished = stream.received_finish_reason or stream.intermittent_finish_reason
    finally:
        await stream.aclose()
    if not finished:
        raise faults.PassingError(
            f"{request.model.name} ended its reply before finishing it; "
            "check the server's address and try again."
        )
    return _reply(request, content, reasoning, finish, usage)


def _reply(request: Request, content: str, reasoning: str, finish: str | None, usage: Any) -> Reply:
    if finish == "content_filter":
        raise ModelError(f"{request.model.name} withheld its reply as unsafe; reword the task.")
    if usage is None or not usage.total_tokens:
        # Estimated, or a token limit would never be reached on a server that reports nothing.
        sent = count_tokens(request.messages)
        got = int(_litellm().token_counter(text=reasoning + content))
        usage = _litellm().Usage(prompt_tokens=sent, completion_tokens=got, total_tokens=sent + got)
    cost = _cost_usd(request.model, usage)
    return Reply(
        content, reasoning, finish == "length", usage.prompt_tokens, usage.completion_tokens, cost
    )


def _cost_usd(model: Model, usage: Any) -> float | None:
    if provider_of(model).startswith("ollama"):
        return 0.0
    if not has_price(model):
        reported: float | None = getattr(usage, "cost", None)
        return reported or None
    return float(sum(_litellm().cost_per_token(model=model.name, usage_object=usage)))


def _listed(model: Model) -> dict[str, Any]:
    """The model's entry in the bundled price list; get_model_info may ask a server."""
    listed, provider = _litellm().model_cost, provider_of(model)
    bare = model.name.removeprefix(f"{provider}/")
    entry: dict[str, Any] = listed.get(f"{provider}/{bare}") or listed.get(bare) or {}
    return entry if str(entry.get("litellm_provider")).startswith(provider) else {}


def _litellm() -> Any:
    with _start_lock:
        return _import_litellm()


def _event_loop() -> asyncio.AbstractEventLoop:
    with _start_lock:
        return _start_event_loop()


@cache
def _import_litellm() -> Any:
    # Without these, importing it fetches a price list and loads a .env from beside itself.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # Its log lines quote provider errors, keys included.
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    # It sets off pydantic's warnings about its own types, which a user can do nothing about.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"pydantic\.")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    # A model that repeats itself has given a poor reply, streamed or not; no server broke.
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = 10**9  # type: ignore[attr-defined]
    return litellm


@cache
def _start_event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model-calls", daemon=True).start()
    return loop
