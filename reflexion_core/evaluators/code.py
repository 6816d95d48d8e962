"""Finds the Python code in a model's reply."""

import ast
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass

PYTHON_TAG = re.compile(r"|py(thon)?[\d.]*|ipython3?|.*\.py", re.IGNORECASE)
_FENCE = re.compile(r"`{3,}|~{3,}")
_DEFINITION = re.compile(r"(?:async def|def|class) (\w+) ?[(:\[]")
_OPENS_CODE = re.compile(
    _DEFINITION.pattern
    + r"|@[\w.]+(\(|$)|from [\w.]+ import |import [\w.]+( as \w+)?(, ?[\w.]+( as \w+)?)* *(#|;|$)"
)
_COMPOUND = re.compile(r"(if|elif|else|for|while|with|try|except|finally)\b")
_INLINE = re.compile(r"`((?:def \w+\(|\w+ = lambda\b)[^`\n]*)`")
_TOKEN = re.compile(r"""\\.|\"{3}|'{3}|["'#()\[\]{}]""")
_USAGE_CALLS = {"print", "input", "unittest.main", "pytest.main", "doctest.testmod"}
# Before Python 3.11.8, two threads in ast.parse at once can raise SystemError.
_parsing = threading.Lock()


def extract_code(reply: str) -> str:
    """The code that a reply offers as its answer, or "" if there is none.

    Blocks that define something are joined, and the last definition of a name wins. Blocks that
    only use or test the code are left out. Code that does not parse is still returned, so that
    the model can be told of its syntax error.
    """
    lines = re.split(r"\r\n?|\n", reply.removeprefix("\ufeff"))
    fenced, outside = split_fences(lines, mind_strings=True)
    blocks = [block for tag, body in fenced for block in _fenced_blocks(tag, body)]
    if not any(block.defines for block in blocks):
        blocks += [_Block.of(body) for body in _code_among_prose(outside)]
    if not blocks:
        blocks = [_Block.of([match[1]]) for match in _INLINE.finditer(reply)]
    parts = [part.strip("\n").rstrip() for part in _choose(blocks)]
    return futures_first([part for part in parts if part])


@dataclass(frozen=True)
class _Block:
    text: str
    statements: list[ast.stmt] | None
    """None if it does not parse."""
    defines: frozenset[str]

    @classmethod
    def of(cls, lines: list[str]) -> "_Block":
        margin = next((line[: _indent(line)] for line in lines if line.strip()), "")
        text = "\n".join(line.removeprefix(margin) for line in lines)
        statements = parse(text)
        if statements is None:
            names = [match[1] for line in text.split("\n") if (match := _DEFINITION.match(line))]
        else:
            names = [name for statement in statements for name in _defined(statement)]
        return cls(text, statements, frozenset(names))

    @property
    def is_sketch(self) -> bool:
        """Whether it is broken, or only quotes a signature."""
        return self.statements is None or all(map(_is_stub, self.statements))

    def only(self, statements: list[ast.stmt]) -> str:
        lines, numbers = self.text.split("\n"), set[int]()
        for node in statements:
            first = min(item.lineno for item in [node, *getattr(node, "decorator_list", [])])
            numbers.update(range(first - 1, node.end_lineno or first))
        return "\n".join(line for number, line in enumerate(lines) if number in numbers)


def _choose(blocks: list[_Block]) -> Iterator[str]:
    answers = [block for block in blocks if any(not _is_test(name) for name in block.defines)]
    answers = answers or [block for block in blocks if block.defines]
    if not answers:
        # A script, then; or else something too broken to tell.
        scripts = [block for block in blocks if any(map(_is_setting, block.statements or []))]
        yield from (block.text for block in scripts or blocks[:1])
        return

    # Sketches come first, so that a whole definition wins over one wherever it stands.
    ranked = sorted(answers, key=lambda block: not block.is_sketch)
    winners = {name: block for block in ranked for name in block.defines}
    names = set(winners)
    words = {word for block in answers for word in re.findall(r"\w+", block.text)}
    answer_ids = set(map(id, answers))
    for block in blocks:
        won = [winners.get(name) is block for name in block.defines]
        statements = block.statements or []
        is_main = len(answers) > 1 and block.defines == {"main"}
        if any(won) and (block.statements is None or (all(won) and not is_main)):
            yield _without_usage(block)
        elif id(block) in answer_ids:
            # Its examples and self-tests go, but a later block may need its imports and helpers.
            yield block.only(
                [
                    node
                    for node in statements
                    if (any(won) if _defined(node) else _is_support(node, names, None))
                ]
            )
        elif all(_is_support(node, names, words) for node in statements) and statements:
            yield block.text
        elif block.defines and block.defines <= words and block.statements is not None:
            yield block.text  # A helper that happens to be named like a test.


def _without_usage(block: _Block) -> str:
    """The block without the prints, self-tests and input() that follow its last definition."""
    statements = block.statements or []
    last = max((n for n, node in enumerate(statements) if _defined(node)), default=0)
    kept, dropped = statements[: last + 1], set[str]()
    for node in statements[last + 1 :]:
        inner = list(ast.walk(node))
        names = [item for item in inner if isinstance(item, ast.Name)]
        calls = {ast.unparse(item.func) for item in inner if isinstance(item, ast.Call)}
        used = {name.id for name in names}
        is_usage = isinstance(node, ast.Assert) or calls & _USAGE_CALLS or used & dropped
        if is_usage and "__name__" not in used:  # A main guard does not run anyway.
            dropped |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        else:
            kept.append(node)
    return block.text if len(kept) == len(statements) else block.only(kept)


def _is_support(node: ast.stmt, defined: set[str], needed: set[str] | None) -> bool:
    """Whether this is an import or a constant, as opposed to a use of the code."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        own = isinstance(node, ast.ImportFrom) and node.module == "solution"
        return not own and not any(alias.name in defined for alias in node.names)
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return False
    names = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]
    targets = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    used = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    if used & defined or "input" in used:
        return needed is not None and bool(targets & defined)  # As in `fib = cache(fib)`.
    return needed is None or not used or bool(targets & needed)


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        return [target.id for target in node.targets if isinstance(target, ast.Name)]
    return []


def _is_stub(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(line, ast.Pass)
        or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        for line in node.body
    )


def _is_test(name: str) -> bool:
    return name.lower().startswith("test")


def _is_setting(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom)


def futures_first(parts: list[str]) -> str:
    code = "\n\n\n".join(parts)
    future = re.compile(r"^from __future__ import [\w, ]+$\n?", re.MULTILINE)
    if any(future.search(part) for part in parts[1:]):
        return "".join(future.findall(code + "\n")) + future.sub("", code)
    return code


def _fenced_blocks(tag: str, lines: list[str]) -> list[_Block]:
    block = _Block.of(lines)
    python = PYTHON_TAG.fullmatch(tag)
    if block.statements is not None:
        worthwhile = block.defines or (python and any(map(does_something, block.statements)))
        return [block] if worthwhile else []
    if not python:
        return []
    # A session or a sentence inside the fence should not pass for a syntax error.
    inner = [_Block.of(body) for body in _code_among_prose(lines)]
    if any(line.startswith(">>>") for line in block.text.split("\n")) or not tag:
        return inner
    return [block]


def split_fences(
    lines: list[str], mind_strings: bool
) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """The fenced blocks with their language tags, and the lines outside them."""
    blocks: list[tuple[str, list[str]]] = []
    outside: list[str] = []
    body, fence, scanner, seen_code = outside, "", Scanner(), False
    for line in lines:
        text = line.strip()
        mark = None if scanner.quote else _FENCE.search(text)
        before, after = (text[: mark.start()], text[mark.end() :]) if mark else ("", "")
        if mark and fence and mark[0].startswith(fence) and _closes(before, after):
            if before:
                body.append(line[: line.index(mark[0])])
            body, fence, seen_code = outside, "", False
            if not before and after and PYTHON_TAG.fullmatch(after):
                blocks.append((after, body := []))  # The block before was never closed.
                fence = mark[0]
        elif mark and not fence and _opens(before, after, mark[0], seen_code):
            tag, _, rest = after.strip().partition(" ")
            if _OPENS_CODE.match(after.strip()):
                tag, rest = "", after.strip()
            code, closed, _ = rest.partition(mark[0])
            blocks.append((tag.strip("{.}:"), [code] if _OPENS_CODE.match(code) else []))
            outside.append("(a fenced block)")
            if not closed:
                body, fence, seen_code = blocks[-1][1], mark[0], False
        else:
            body.append(line)
            seen_code = seen_code or bool(_OPENS_CODE.match(text))
            if mind_strings and (fence or seen_code):
                scanner.read(line)
    # A string that never ends was broken code, and must not swallow the fences after it.
    return split_fences(lines, mind_strings=False) if scanner.quote else (blocks, outside)


def _opens(before: str, after: str, fence: str, seen_code: bool) -> bool:
    """Prose may come before a fence on its line, but backticks in code or a sentence are none."""
    if fence in after:
        return bool(_OPENS_CODE.match(after.removeprefix("python").strip()))
    if not before:
        return True
    return not seen_code and fence[0] == "`" and bool(re.fullmatch(r"\w*", after))


def _closes(before: str, after: str) -> bool:
    return not before or (not after and "#" not in before)


def _code_among_prose(lines: list[str]) -> Iterator[list[str]]:
    """Each run of lines that looks like Python."""
    run: list[str] = []
    margin, scanner = 0, Scanner()
    for line in lines:
        text = line.strip()
        inside = scanner.continues or not text or _indent(line) > margin or text[0] == "#"
        if run and (inside or (_indent(line) == margin and looks_like_code(text))):
            run.append(line)
        else:
            yield from _if_code(run)
            starts = _OPENS_CODE.match(text) or (not _indent(line) and looks_like_code(text))
            run, margin, scanner = [line] if starts else [], _indent(line), Scanner()
        if run:
            scanner.read(line)
    yield from _if_code(run)


def _if_code(run: list[str]) -> Iterator[list[str]]:
    if run and ((block := _Block.of(run)).defines or block.statements):
        yield run


def looks_like_code(text: str) -> bool:
    if _OPENS_CODE.match(text) or (
        _COMPOUND.match(text) and text.split("#")[0].rstrip()[-1] == ":"
    ):
        return True
    scanner = Scanner()
    scanner.read(text)
    if scanner.continues:
        return bool(re.match(r"[\w.]+(\(|(:[^=]+| *)[-+|]?= )|assert |\"{3}|'{3}", text))
    return any(map(does_something, parse(text) or []))


def does_something(node: ast.stmt) -> bool:
    """Output such as `6`, and prose such as `Note: done`, parse as well."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call)
    if isinstance(node, ast.AnnAssign):
        return node.value is not None and not ast.unparse(node.target).istitle()
    return True


class Scanner:
    """Follows strings and brackets from line to line, in code that may not parse."""

    def __init__(self) -> None:
        self.quote = ""
        self._depth = 0
        self._joined = False

    @property
    def continues(self) -> bool:
        return bool(self.quote or self._depth > 0 or self._joined)

    def read(self, line: str) -> None:
        for token in _TOKEN.findall(line):
            if self.quote:
                self.quote = "" if token.startswith(self.quote) else self.quote
            elif token == "#":
                break
            elif token[0] in "\"'":
                self.quote = token
            elif token[0] != "\\":
                self._depth += 1 if token in "([{" else -1
        self._joined = line.endswith("\\")
        if len(self.quote) == 1 and not self._joined:
            self.quote = ""


def parse(text: str) -> list[ast.stmt] | None:
    try:
        with _parsing:
            # Escapes do not change the structure, and invalid ones would print warnings.
            return ast.parse(re.sub(r"\\.", "__", text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
