"""The program that plays one game: a line of JSON in, a line of JSON out.

It runs as a script and imports none of ours, which would only slow its start.
"""

import hashlib
import json
import os
import re
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

_SEED = 1
_TYPES = {"container": "c", "food": "f", "key": "k", "object": "o", "supporter": "s"}
_OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east"}
_PLACING = re.compile(r"(?:move|put) (.+? \d+) (?:to|in/on|in|on) (.+)")


class _TextWorld:
    def __init__(self, path: Path, cache: Path | None) -> None:
        import textworld

        game = _compiled(path, cache) if cache else path
        self._engine = textworld.start(str(game), textworld.EnvInfos(won=True, lost=True))
        self._engine.seed(_SEED)

    def play(self, command: str | None) -> tuple[str, Any]:
        state = self._engine.reset() if command is None else self._engine.step(command)[0]
        # The prompt sign and the status bar come last, and a banner drawn in $ signs first.
        text = re.sub(r"(?m)^>.*\s*\Z", "", state.feedback)
        text = re.sub(r"(?m)^[ _|\\/$>]+$", "", text)
        return re.split(r"You scored \d+ out of|Would you like to RESTART", text)[0], state


class _AlfWorld:
    def __init__(self, path: Path, cache: Path | None) -> None:
        from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
        from textworld.envs.pddl import PddlEnv

        text = path.read_text(encoding="utf-8")
        self._engine = AlfredDemangler(PddlEnv())
        self._engine.load(_household(text) if cache else json.loads(text))
        self._possible: list[str] = []

    def play(self, command: str | None) -> tuple[str, Any]:
        if command is None:
            state = self._engine.reset()
        else:
            state = self._engine.step(self._spelled(command))[0]
        self._possible = state["admissible_commands"]
        return re.sub(r"-= Welcome.*=-", "", state.feedback), state

    def _spelled(self, command: str) -> str:
        """ALFWorld's releases word this one action differently, and a game file keeps its own."""
        placing = _PLACING.fullmatch(command)
        if placing is None or command in self._possible:
            return command
        forms = (placing.expand(r"move \1 to \2"), placing.expand(r"put \1 in/on \2"))
        return next((form for form in forms if form in self._possible), command)


def _household(problem: str) -> dict[str, str]:
    """Our own problem, on the rules that the alfworld package ships."""
    from alfworld.info import ALFRED_PDDL_PATH, ALFRED_TWL2_PATH

    goal = problem.partition("\n")[0].removeprefix("; Task: ")
    grammar = Path(ALFRED_TWL2_PATH).read_text(encoding="utf-8")
    return {
        "pddl_domain": Path(ALFRED_PDDL_PATH).read_text(encoding="utf-8"),
        "grammar": grammar.replace("UNKNOWN GOAL", goal),
        "pddl_problem": problem,
    }


def _compiled(plan: Path, cache: Path) -> Path:
    """A built-in game, made on first use. A changed plan or engine gets a new folder."""
    import textworld
    from filelock import FileLock

    text = plan.read_text(encoding="utf-8")
    digest = hashlib.sha256(f"{textworld.__version__} {_SEED} {text}".encode()).hexdigest()
    game = cache / f"{plan.stem}-{digest[:12]}" / "game.z8"
    if game.is_file() and game.with_suffix(".json").is_file():
        return game
    game.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(game.with_name("lock")):
        if not (game.is_file() and game.with_suffix(".json").is_file()):
            with tempfile.TemporaryDirectory(dir=game.parent) as scratch:
                draft = Path(scratch, game.name)
                _make(json.loads(text), draft)
                for suffix in (".json", ".z8"):
                    draft.with_suffix(suffix).replace(game.with_suffix(suffix))
    return game


def _make(plan: dict[str, Any], path: Path) -> None:
    import textworld
    from textworld.generator.game import Event, Quest

    options = textworld.GameOptions()
    options.seeds, options.path = _SEED, str(path)
    maker = textworld.GameMaker(options)
    named = {name: maker.new_room(name) for name in plan["rooms"]} | {"inventory": maker.inventory}
    maker.set_player(named[plan["rooms"][0]])
    for start, way, end in plan["paths"]:
        maker.connect(named[start].exits[way], named[end].exits[_OPPOSITE[way]])
    for thing in plan["things"]:
        made = named[thing["name"]] = maker.new(_TYPES[thing["type"]], thing["name"])
        named[thing["in"]].add(made)
        if "state" in thing:
            made.add_property(thing["state"])
        if "opens" in thing:
            maker.add_fact("match", made, named[thing["opens"]])

    def events(facts: list[list[str]]) -> list[Any]:
        return [
            Event(conditions={maker.new_fact(fact, *(named[name] for name in names))})
            for fact, *names in facts
        ]

    maker.quests = [Quest(win_events=events(plan["win"]), fail_events=events(plan["lose"]))]
    game = maker.build()
    game.objective = plan["goal"]
    textworld.generator.compile_game(game, options)


def _tidy(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _follow(parent: int) -> None:
    """End with the app, even if an engine is stuck and no longer reads its input."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    order = json.loads(sys.argv[1])
    sys.path[:] = order["sys_path"]
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    # The engines print, and may read, so the app's pipes move out of their way.
    commands = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    kind = _TextWorld if order["kind"] == "textworld" else _AlfWorld
    cache = Path(order["cache"]) if order["built_in"] else None
    world: _TextWorld | _AlfWorld | None = None
    for line in commands:
        try:
            world = world or kind(Path(order["path"]), cache)
            text, state = world.play(json.loads(line))
            ending = "won" if state["won"] else "lost" if state["lost"] else None
            reply = {"text": _tidy(text) or "Nothing happens.", "ending": ending}
        except Exception as error:
            reply = {"error": " ".join(f"{type(error).__name__}: {error}".split())[:200]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
