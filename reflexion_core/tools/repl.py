"""The program behind Python[code]. It goes to the sandbox as text, and imports none of ours."""

import ast
import contextlib
import io
import sys
import traceback
from types import ModuleType
from typing import Any

_ATTEMPT, _CODE = "attempt", "code"
_LINE_CHARS = 200


def main(attempt: str, source: str) -> None:
    """Load the attempt under review, then run the source beside it."""
    # With nothing else to run, the attempt is the program, and what it prints is the point.
    if not source:
        attempt, source = "", attempt
    module = sys.modules["solution"] = ModuleType("solution")
    names = vars(module)
    sources = {_ATTEMPT: attempt, _CODE: source}
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(attempt, _ATTEMPT, "exec"), names)
    except (Exception, SystemExit) as error:
        print(f"The attempt's code did not load. {_explain(error, sources)}")
    # Set only now, so that the attempt's main guard stays shut.
    names["__name__"] = "__main__"
    sys.modules["__main__"] = module
    try:
        sources[_CODE] = source = _with_line_breaks(source)
        _run(ast.parse(source, _CODE), names)
    except Exception as error:
        print(_explain(error, sources))


def _with_line_breaks(source: str) -> str:
    """Small models write a backslash and an n where they mean a new line."""
    for candidate in (source, source.replace("\\n", "\n")):
        with contextlib.suppress(SyntaxError):
            ast.parse(candidate)
            return candidate
    return source


def _run(tree: ast.Module, names: dict[str, Any]) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            _show_actual(node)
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(ast.fix_missing_locations(tree), _CODE, "exec"), names)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), _CODE, "eval"), names)
        # None from a print() is noise, but None from the function under review is a finding.
        called = last.value.func if isinstance(last.value, ast.Call) else None
        code = getattr(names.get(getattr(called, "id", "")), "__code__", None)
        if value is not None or getattr(code, "co_filename", "") == _ATTEMPT:
            print(repr(value))
    elif isinstance(last, ast.Assert):
        print("Every assert passed.")


def _show_actual(node: ast.Assert) -> None:
    """Make a comparison's failure name its left side, without working that out twice."""
    if isinstance(node.test, ast.Compare) and not isinstance(node.test.left, ast.Constant):
        node.test.left = ast.NamedExpr(ast.Name("_left_", ast.Store()), node.test.left)
        message = ast.parse("f'the left side is {_left_!r}'", mode="eval").body
        for part in ast.walk(message):
            ast.copy_location(part, node)
        node.msg = message


def _explain(error: BaseException, sources: dict[str, str]) -> str:
    """The error, and the last line of the model's own code that led to it."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        message = error.msg
    summary = f"{type(error).__name__}: {message}".removesuffix(": ")
    for name, number in reversed(places):
        lines = sources.get(name, "").split("\n")
        if name in sources and number and number <= len(lines):
            line = lines[number - 1].strip()[:_LINE_CHARS]
            return f"{summary} (line {number} of the {name}: {line})"
    return summary
