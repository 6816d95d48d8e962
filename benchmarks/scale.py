"""The Runs page and an experiment's page, beside the same with a tenth of the data."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from benchmarks import homes
from benchmarks.browser import OURS, at_rest, chromium, click_to_paint_s, new_page, painted, served
from benchmarks.timing import Result, self_timed

_RUNS, _TASKS = 100_000, 2_000


def measure() -> list[Result]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, ExitStack() as stack:
        scratch, sides = Path(folder), []
        for share in (1, 10):
            home = scratch / f"home-{share}"
            experiment_id = homes.with_experiment(scratch / f"experiment-{share}", _TASKS // share)
            homes.with_runs(home, _RUNS // share)
            runs, experiment = (
                stack.enter_context(served(OURS, scratch, {"REFLEXION_HOME": str(place)}))[0]
                for place in (home, scratch / f"experiment-{share}")
            )
            sides.append(
                (new_page(browser), runs, f"{experiment}/experiments?experiment={experiment_id}")
            )

        def both(name: str, work: Callable[[Page, str], float], url: int, target: float) -> Result:
            large, small = self_timed(*(partial(work, side[0], str(side[url])) for side in sides))
            return Result(name, large, small, target)

        return [
            both(f"Opening Runs with {_RUNS:,} stored", _open_runs_s, 1, 2),
            both("Searching them for a rare word", partial(_search_s, "rare"), 1, 2),
            both("Searching them for a common word too", partial(_search_s, "local rare"), 1, 2),
            both(f"Opening an experiment of {_TASKS:,} tasks", _open_experiment_s, 2, 10),
        ]


def _open_runs_s(page: Page, url: str) -> float:
    page.goto(f"{url}/settings")
    painted(page, ("h2", "API keys"))
    link = page.get_by_role("link", name="Runs", exact=True)
    return click_to_paint_s(link, ("button", "Open in the Workbench"))


def _search_s(words: str, page: Page, url: str) -> float:
    page.goto(f"{url}/runs")
    painted(page, ("button", "Open in the Workbench"))
    at_rest(page)
    box = page.get_by_role("textbox", name="Search")
    started = time.perf_counter()
    box.fill(words)
    box.press("Enter")
    painted(page, ("h2", "The needle"))
    return time.perf_counter() - started


def _open_experiment_s(page: Page, url: str) -> float:
    started = time.perf_counter()
    page.goto(url)
    painted(page, (".rx-grid", "t0"))
    return time.perf_counter() - started
