"""What the reflector is asked."""

from itertools import cycle, islice

from reflexion_core.actors import NO_MEMORY, bullets
from reflexion_core.errors import InputError
from reflexion_core.prompts.catalogue import default_text
from reflexion_core.prompts.prompt import Prompt
from reflexion_core.runs import Run


def before_reflection(run: Run, number: int) -> Run:
    """The run as it stood when that trial had just failed."""
    trial = run.trial(number)
    verdict = trial.step("verdict")
    if verdict is None or not trial.failed:
        state = "passed" if trial.verdict and trial.verdict.outcome == "pass" else "has no verdict"
        raise InputError(
            f"Trial {number} {state}, so there is nothing to reflect on; choose a failed trial."
        )
    return run.first_steps(run.steps.index(verdict) + 1)


def reflection_prompt(run: Run, template: str) -> Prompt:
    """The prompt for the run's last trial. A part that is not there yet says so."""
    trial = run.trials[-1] if run.trials else None
    attempt, verdict = trial and trial.step("attempt"), trial and trial.verdict
    variables = {
        "task": run.task.text,
        "trajectory": (attempt.trajectory or attempt.text or "(empty)")
        if attempt
        else "[the attempt]",
        "answer": (attempt.answer or "(none)") if attempt else "[its final answer]",
        "feedback": verdict.feedback if verdict else "[the evaluator's feedback]",
        "result": verdict.outcome if verdict else "[pass or fail]",
        "score": f"{verdict.score:.2g}" if verdict and verdict.score is not None else "[the score]",
        "trial": str(trial.number if trial else 1),
        "reflections": bullets(run.memory) or NO_MEMORY,
    }
    return Prompt(template, variables)


def consolidation_prompt(run: Run) -> Prompt:
    variables = {"task": run.task.text, "reflections": bullets(run.memory)}
    return Prompt(run.config.consolidation_prompt, variables)


def placebo(lesson: str, trial: int) -> str:
    """Whole sentences of general advice, about as long as the lesson."""
    text = ""
    for sentence in islice(cycle(default_text("placebo").splitlines()), trial - 1, None):
        if text and len(text) + len(sentence) / 2 > len(lesson):
            break
        text += f"{sentence} "
    return text.strip()
