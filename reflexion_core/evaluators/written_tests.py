"""Tests that the model writes for itself."""

import ast
import sys
import threading
from collections.abc import Iterable, Iterator

from reflexion_core.evaluators.code import parse
from reflexion_core.evaluators.starter import program
from reflexion_core.evaluators.unit_tests import TEST_TIMEOUT_S, run_tests
from reflexion_core.records import Task, WrittenTest

_LONGEST_LINES = 12


def read_tests(reply: str, most: int) -> tuple[WrittenTest, ...]:
    """The asserts that parse and call something, wherever they stand in the reply."""
    sources = dict.fromkeys(map(_standing_alone, _asserts(reply.splitlines())))
    return tuple(WrittenTest(source=source) for source in list(sources)[:most])


def source_of(tests: Iterable[WrittenTest]) -> str:
    return "\n".join(test.source for test in tests if test.enabled)


def against_reference(
    task: Task, tests: tuple[WrittenTest, ...], cancel: threading.Event | None = None
) -> tuple[WrittenTest, ...]:
    """Mark the tests that the reference solution fails. No prompt shows the marks."""
    if not task.solution:
        return tests
    code, timeout_s = program(task.solution, task.starter), task.test_timeout_s or TEST_TIMEOUT_S
    verdicts = (run_tests(code, t.source, timeout_s=timeout_s, cancel=cancel) for t in tests)
    return tuple(
        test.replace(fails_reference=verdict.outcome != "pass")
        for test, verdict in zip(tests, verdicts, strict=True)
    )


def _asserts(lines: list[str]) -> Iterator[ast.Assert]:
    for start, line in enumerate(lines):
        first = line.lstrip(" \t-*>`0123456789.)").rstrip("` ")
        if not first.startswith(("assert ", "assert(")):
            continue
        for more in range(_LONGEST_LINES):
            nodes = parse("\n".join([first, *lines[start + 1 : start + 1 + more]]))
            if nodes and isinstance(found := nodes[0], ast.Assert):
                calls = any(isinstance(node, ast.Call) for node in ast.walk(found.test))
                # A tuple is always true, so such a test could never fail.
                if calls and not isinstance(found.test, ast.Tuple):
                    yield found
                break


def _standing_alone(test: ast.Assert) -> str:
    owners = (node.value for node in ast.walk(test) if isinstance(node, ast.Attribute))
    modules = {owner.id for owner in owners if isinstance(owner, ast.Name)}
    imports = [f"import {name}" for name in sorted(modules & sys.stdlib_module_names)]
    return "\n".join([*imports, ast.unparse(test)])
