"""In the child: runs pytest-style and unittest-style tests, and reports each as it ends."""

import inspect
import unittest
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from reflexion_core.sandbox.harness.failures import Failure, last_test_line, tidy
from reflexion_core.sandbox.harness.steps import Harness

TRUSTED = (pytest, unittest, unittest.TestCase)
"""Put back as they were once the attempt has loaded."""
_UNUSED = ("cacheprovider", "faulthandler", "terminal", "junitxml", "pastebin", "stepwise")


def run(harness: Harness, tests: ModuleType, folder: Path, payload: dict[str, Any]) -> None:
    # pytest needs a file to collect, but finds the module already imported under its name.
    (folder / "tests.py").write_text(payload["tests"], encoding="utf-8")
    (folder / "pytest.ini").write_text("[pytest]\n", encoding="utf-8")
    options = [str(folder / "tests.py"), "-c", str(folder / "pytest.ini"), "--noconftest"]
    options += ["--assert=plain", "--capture=no", f"--basetemp={folder / 'tmp'}"]
    options += [f"-pno:{plugin}" for plugin in _UNUSED]
    harness.inside_test = True
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        patch.delenv("PYTEST_PLUGINS", raising=False)
        pytest.main(options, plugins=[_Reporter(harness, payload)])


class _Reporter:
    def __init__(self, harness: Harness, payload: dict[str, Any]) -> None:
        self._harness = harness
        self._payload = payload
        self._own = {name.partition("::")[0] for name in payload["collected"]}
        self._failure: Failure | None = None
        self._skipped = self._ran = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: object, name: str) -> list[Any] | None:
        # `from solution import *` may bring the attempt's own tests along.
        return [] if isinstance(collector, pytest.Module) and name not in self._own else None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            reason = tidy(report.longreprtext.strip().rpartition("\n")[2].removeprefix("E "))
            self._harness.send({"event": "not collected", "reason": reason.strip()})

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._harness.send({"event": "collected", "rows": [_name(item) for item in items]})
        finished = set(self._payload["finished"])
        listing = self._payload["code"] is None
        items[:] = [] if listing else [item for item in items if _name(item) not in finished]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        send, row = self._harness.send, _name(item)
        self._failure, self._skipped, self._ran = None, False, False
        send({"event": "test", "rows": [row]})
        result = yield
        if self._failure:
            send({"event": "failed", "rows": [row], "failure": self._failure})
        elif self._skipped or self._ran:
            send({"event": "skipped" if self._skipped else "passed", "rows": [row]})
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        # pytest needs a plugin for `async def` tests, and none is loaded.
        if inspect.iscoroutinefunction(test := pyfuncitem.obj):
            import asyncio

            pyfuncitem.obj = lambda **fixtures: asyncio.run(test(**fixtures))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.skipped and self._harness.may_skip:
            self._skipped = True
        elif report.passed:
            self._ran |= call.when == "call"
        elif not self._failure:
            self._failure = self._explain(item, call, report)
        return report

    def _explain(
        self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> Failure:
        if call.excinfo is None:
            return {"summary": f"{_name(item)} failed: {tidy(report.longreprtext)}"}
        error = call.excinfo.value
        if isinstance(error, pytest.FixtureLookupError):
            return {"summary": f"{_name(item)} needs a fixture '{error.argname}', and has none."}
        line = last_test_line(error, self._harness.sources)
        return self._harness.explain(f"{line} in {_name(item)}" if line else _name(item), error)


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]
