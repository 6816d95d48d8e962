"""One web search through litellm."""

import threading
from dataclasses import dataclass

from reflexion_core.errors import WorkbenchError
from reflexion_core.models import keys
from reflexion_core.models.backend import finished, litellm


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


def search(request: Search, cancel: threading.Event) -> list[Hit]:
    """One web search. Any fault is a WorkbenchError that holds no key."""
    keys.export()
    work = litellm().asearch(
        query=request.query,
        search_provider=request.provider,
        max_results=request.results,
        api_base=request.api_base,
        api_key=keys.key_for(request.provider, request.api_base),
        timeout=request.timeout_s,
    )
    future = finished(work, request.timeout_s, cancel)
    try:
        return [Hit(hit.title, hit.url, hit.snippet) for hit in future.result().results]
    except (TimeoutError, litellm().Timeout):
        cause, advice = f"no reply in {request.timeout_s:g} s", "try again in a moment"
    except Exception as error:
        # Scrubbed before it is cut, or half a key would get through.
        cause = " ".join(keys.scrub(str(error)).split()).removeprefix("litellm.")[:200].rstrip(".")
        advice = "check the provider and its address, then try again"
        if getattr(error, "status_code", None) in (401, 403) and request.key_variable:
            advice = f"save a valid key as {request.key_variable} in Settings"
    raise WorkbenchError(f"Web search by {request.provider} failed ({cause}); {advice}.")
