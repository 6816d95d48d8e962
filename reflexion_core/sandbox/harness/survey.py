"""Finds the tests in a test file, by reading it."""

import ast
from collections import Counter
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_EXPECTATIONS = ("raises", "warns", "assertRaises", "assertRaisesRegex")
_RUNNERS = ("unittest.main", "pytest.main", "unittest.TextTestRunner", "TextTestRunner")


class Survey:
    def __init__(self, tree: ast.Module, nodes: list[ast.AST]) -> None:
        """`nodes` are all those of the tree, since walking it is most of the work."""
        self.functions = {
            node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)
        }
        self._uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
        self._asserting = _asserting_names(nodes)
        self._runners = set(_RUNNERS) | {
            alias.asname or alias.name
            for node in nodes
            if isinstance(node, ast.ImportFrom) and node.module in ("unittest", "pytest")
            for alias in node.names
            if alias.name == "main"
        }
        self.collected = _collected(tree)
        """The ids that pytest should find, without their parameters."""

    def holds_test(self, statement: ast.stmt) -> bool:
        """Whether running this statement checks something."""
        return any(
            _is_check(node) or called(node) in self._asserting for node in running(statement)
        )

    def starts_runner(self, statement: ast.stmt) -> bool:
        """Whether this line runs tests that pytest is going to run anyway."""
        return not hasattr(statement, "body") and any(
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name | ast.Attribute)
            and (ast.unparse(node.func) in self._runners or self._is_collected(node))
            for node in running(statement)
        )

    def driver(self, statement: ast.stmt) -> ast.FunctionDef | None:
        """The function whose asserts are the rows, if this is a call such as `check(candidate)`.

        For a helper such as `expect(f(1), 2)`, each call is the row instead.
        """
        if not (isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call)):
            return None
        name = call.func.id if isinstance(call.func, ast.Name) else ""
        if name not in self.functions or name not in self._asserting:
            return None
        if self._uses[name] == 1 or all(isinstance(value, ast.Name) for value in call.args):
            return self.functions[name]
        return None

    def _is_collected(self, call: ast.Call) -> bool:
        return any(name.rpartition("::")[2] == called(call) for name in self.collected)


def running(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run with a statement, so not the bodies of functions that it defines."""
    waiting = [node]
    while waiting:
        if not isinstance(current := waiting.pop(), Function):
            yield current
            waiting.extend(ast.iter_child_nodes(current))


def called(node: ast.AST) -> str:
    """The last name of what a call calls, or ""."""
    return _last_name(node.func) if isinstance(node, ast.Call) else ""


def expects_error(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and any(
        called(item.context_expr) in (*_EXPECTATIONS, "suppress") for item in node.items
    )


def is_trap(node: ast.AST) -> bool:
    """Whether this is a line such as `assert False`, which passes by not being reached."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    if isinstance(node, ast.Raise) and node.exc:
        return "AssertionError" in (called(node.exc), _last_name(node.exc))
    return isinstance(node, ast.Expr) and ast.unparse(node).startswith("pytest.fail(")


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in (
        "__name__ == '__main__'",
        "'__main__' == __name__",
    )


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert) or is_trap(node):
        return True
    return called(node).startswith("assert") or called(node) in _EXPECTATIONS


def _last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _asserting_names(nodes: list[ast.AST]) -> set[str]:
    """The functions that check something, themselves or through another."""
    functions = [(node.name, list(ast.walk(node))) for node in nodes if isinstance(node, Function)]
    calls = [(name, set(map(called, inside))) for name, inside in functions]
    found = {name for name, inside in functions if any(map(_is_check, inside))}
    while more := {name for name, callees in calls if callees & found} - found:
        found |= more
    return found


def _collected(tree: ast.Module) -> list[str]:
    # `test_it(fn)` is called by the file itself; pytest would take its parameter for a fixture.
    given_arguments = {
        called(node)
        for statement in tree.body
        for node in running(statement)
        if isinstance(node, ast.Call) and (node.args or node.keywords)
    }
    ids: list[str] = []
    methods: dict[str, list[str]] = {}
    cases: set[str] = set()
    for node in _definitions(tree):
        if isinstance(node, ast.ClassDef):
            bases = [_last_name(base) for base in node.bases]
            methods[node.name] = [name for base in bases for name in methods.get(base, [])]
            methods[node.name] += [
                item.name
                for item in node.body
                if _is_test_function(item) and isinstance(item, Function)
            ]
            if any(base.endswith("TestCase") or base in cases for base in bases):
                cases.add(node.name)
            if node.name in cases or node.name.startswith("Test"):
                ids += [f"{node.name}::{name}" for name in methods[node.name]]
        elif _is_test_function(node) and node.name not in given_arguments:
            ids.append(node.name)
    return list(dict.fromkeys(ids))


def _definitions(node: ast.AST) -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child
        elif isinstance(child, ast.stmt):
            yield from _definitions(child)


def _is_test_function(node: ast.AST) -> bool:
    return (
        isinstance(node, Function)
        and node.name.startswith("test")
        and not any("fixture" in ast.unparse(mark) for mark in node.decorator_list)
    )
