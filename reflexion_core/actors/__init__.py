"""What the actor is asked."""

from reflexion_core.prompts.catalogue import default_text
from reflexion_core.prompts.prompt import Prompt
from reflexion_core.prompts.template import render
from reflexion_core.runs import Run

MEMORY_ITEM = "- {reflection}"
NO_MEMORY = "(none yet)"


def visible_memory(run: Run) -> tuple[str, ...]:
    return run.memory if run.config.shows_reflections else ()


def bullets(reflections: tuple[str, ...]) -> str:
    return "\n".join(MEMORY_ITEM.format(reflection=reflection) for reflection in reflections)


def actor_prompt(run: Run) -> Prompt:
    """The prompt for the run's next attempt."""
    config, task = run.config, run.task
    layout = task.evaluator if task.evaluator in ("tests", "exact") else "free"
    variables = {"task": task.text, "answer_format": default_text(f"format_{layout}")}
    system = render(config.actor_prompt, variables).strip()

    last = run.trials[-1] if run.trials and config.shows_attempt else None
    memory = visible_memory(run)
    if last is None and not memory:
        return Prompt(config.attempt_prompt, variables, system)
    verdict = last.verdict if last and config.shows_feedback else None
    variables |= {
        "last_attempt": (last.attempt or "(empty)") if last else "",
        "feedback": verdict.feedback if verdict else "",
        "reflections": bullets(memory),
        "trial": str(len(run.trials) + 1),
    }
    return Prompt(config.retry_prompt, variables, system, drop_empty=True)
