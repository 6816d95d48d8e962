"""A map of places visited and things seen, read from the observations alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_MOST_PLACES = 40
_MOST_THINGS = 12
_WAYS = {"n": "north", "s": "south", "e": "east", "w": "west"}
_WAY = re.compile(r"\b(north|south|east|west)\b")
_MOVE = re.compile(r"\W*(?:(?:go|walk|run|to|the) )*(north|south|east|west|[nsew])\W*")
_MOVED = re.compile(r"You (?:take|pick up|drop|put|move) the (.+?)(?: (?:from|on|into|to) |\.)")

# ALFWorld numbers everything, and has one way to say what a place holds.
_HOLDS = re.compile(r"\b(?:On the (\w+ \d+),|The (\w+ \d+) is (open\. In it,|closed))(.*)")
_NUMBERED = re.compile(r"\ban? (\w+ \d+)")

# TextWorld varies its wording and pads it with jokes, so only what follows a cue counts.
_ROOM = re.compile(r"^-= (.+) =-\n.*", re.MULTILINE)
_LISTED = re.compile(
    r"(?:\b(?:see|seeing|make out|notice|find|reveal|revealing|contains|there is|there are"
    r"|here's|it's|just|onto|other than|follow it to|over there[,!])|(?:^|\. )(?=an? [^.]+ is ))"
    r" ?((?:an?|some) [^.!?\n]+)",
    re.IGNORECASE | re.MULTILINE,
)
_THING = re.compile(
    r"(?:an?|some) (?:(?:closed|open|opened|locked) )?(?:\S+ looking )?([\w' -]+?)"
    r"(?: (?:on|in|is|here|nearby|close by|right there|over|leading)\b.*)?",
    re.IGNORECASE,
)
_NOT_THINGS = re.compile(r".*\b(exits?|gleam|list|picture|bump)\b.*")


@dataclass
class _Place:
    things: list[str] = field(default_factory=list)
    exits: dict[str, str] = field(default_factory=dict)
    """Where each way leads, or "" if it has not been taken."""
    searched: bool = False

    def line(self, name: str) -> str:
        things = list(dict.fromkeys(self.things))
        seen = ", ".join(things[:_MOST_THINGS]) + ", ..." * (len(things) > _MOST_THINGS)
        seen = seen or ("nothing" if self.searched else "closed, not opened yet")
        ways = [f"{way} to {to}" if to else f"{way} not tried" for way, to in self.exits.items()]
        return f"- {name}: {seen}" + f" (exits: {', '.join(ways)})" * bool(ways)


def world_map(trials: Sequence[Sequence[tuple[str, str]]]) -> str:
    """One line a place, from each trial's (action, observation) pairs, or "" if there is none.

    Every trial starts afresh, so a thing is listed where it was found and not where it was left.
    """
    places: dict[str, _Place] = {}
    for trial in trials:
        _walk(trial, places)
    lines = [place.line(name) for name, place in places.items()]
    if len(lines) > _MOST_PLACES:
        lines[_MOST_PLACES:] = [f"- and {len(lines) - _MOST_PLACES} more places"]
    return "\n".join(lines)


def _walk(trial: Sequence[tuple[str, str]], places: dict[str, _Place]) -> None:
    room, moved = "", set[str]()
    for action, text in trial:
        moved.update(_MOVED.findall(text))
        if holds := _HOLDS.search(text):
            place = places.setdefault(holds[1] or holds[2], _Place())
            place.searched |= holds[3] != "closed"
            place.things += [name for name in _NUMBERED.findall(holds[4]) if name not in moved]
            continue
        if (header := _ROOM.search(text)) and not header[1].startswith("Welcome"):
            left, room, text = room, header[1].lower(), text[header.end() :]
            if left and (move := _MOVE.fullmatch(action.lower())):
                places[left].exits[_WAYS[move[1][0]]] = room
            place = places.setdefault(room, _Place(searched=True))
            place.exits = dict.fromkeys(_WAY.findall(text), "") | place.exits
        elif not room or not re.search(r"\b(revealing|contains) ", text):
            continue
        places[room].things += [name for name in _things(text) if name not in moved]


def _things(text: str) -> Iterator[str]:
    for listed in _LISTED.findall(text):
        for item in re.split(r",? and |, (?:where you can see )?", listed):
            thing = _THING.fullmatch(item.strip())
            if thing and not _NOT_THINGS.fullmatch(thing[1]):
                yield thing[1]
