"""The batch benchmark's calls through litellm and nothing else: `CALLS AT_ONCE ADDRESS`.

It has the savings that `reflexion run` has, so it is the least that a batch could take.
"""

import asyncio
import gc
import sys

from reflexion_core.models.backend import litellm, without_logging

MODEL = "openai/test-model"


async def call_in_turn(calls: int, address: str) -> None:
    for number in range(calls):
        messages = [{"role": "user", "content": f"Question {number}: yes or no?"}]
        await litellm().acompletion(
            model=MODEL,
            messages=messages,
            api_base=address,
            api_key="no-key",
            max_retries=0,
            **without_logging(MODEL, messages),
        )


async def main(calls: int, at_once: int, address: str) -> None:
    await asyncio.gather(*(call_in_turn(calls // at_once, address) for _ in range(at_once)))


if __name__ == "__main__":
    gc.set_threshold(20_000)
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
    gc.freeze()
