"""The batch benchmark's work in Inspect AI: attempt, reflect on a wrong answer, attempt again.

`run TASKS ADDRESS AT_ONCE LOGS` does it, and `count LOGS` prints what the saved log holds.
"""

import json
import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import ChatMessageUser, get_model
from inspect_ai.scorer import match
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def reflexion() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        if not state.output.completion.endswith(state.target.text):
            failed = f"{state.input_text}\n\n{state.output.completion}\n\nThat was wrong."
            lesson = await get_model().generate(f"{failed} Write yourself a lesson.")
            state.messages = [ChatMessageUser(content=f"{failed}\n\n{lesson.completion}")]
            state = await generate(state)
        return state

    return solve


def run(tasks: str, address: str, at_once: str, logs: str) -> None:
    dataset = json_dataset(tasks, FieldSpec(input="prompt", target="expected"))
    inspect_ai.eval(
        inspect_ai.Task(dataset=dataset, solver=reflexion(), scorer=match()),
        model="openai-api/loopback/test-model",
        model_base_url=address,
        model_args={"api_key": "no-key"},
        max_connections=int(at_once),
        max_samples=int(at_once),
        log_dir=logs,
        display="none",
    )


def count(logs: str) -> None:
    [log] = list_eval_logs(logs)
    samples = read_eval_log(log).samples or []
    solved = sum((sample.scores or {})["match"].value == "C" for sample in samples)
    calls = sum(event.event == "model" for sample in samples for event in sample.events)
    print(json.dumps([solved, calls]))


if __name__ == "__main__":
    {"run": run, "count": count}[sys.argv[1]](*sys.argv[2:])
