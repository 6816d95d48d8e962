"""A map of places visited and things seen, read from the observations alone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

_MOST_PLACES = 40
_MOST_THINGS = 12
_WAY = "north|south|east|west"
_ROOM = re.compile(r"^-= (.+) =-$", re.MULTILINE)
_MOVE = re.compile(rf"(?:go |walk |run )?(?:to )?(?:the )?({_WAY}|[nsew])")
_GO_TO = re.compile(r"go to ([a-z]+ \d+)")
_CONTENTS = re.compile(r"\b(?:On the ([a-z]+ \d+),|The ([a-z]+ \d+) is (open\. In it,|closed))(.*)")
_NUMBERED = re.compile(r"\ban? ([a-z]+ \d+)")


@dataclass
class _Place:
    things: dict[str, None] = field(default_factory=dict)
    exits: dict[str, str] = field(default_factory=dict)
    """Where each way leads, or "" if it has not been taken."""
    searched: bool = True

    def line(self, name: str) -> str:
        things = ", ".join(list(self.things)[:_MOST_THINGS])
        ways = [f"{way} to {to}" if to else f"{way} (not tried)" for way, to in self.exits.items()]
        seen = things or ("nothing seen" if self.searched else "closed, not opened")
        return f"- {name}: {seen}" + f"; exits {', '.join(ways)}" * bool(ways)


def world_map(trials: Sequence[Sequence[tuple[str, str]]]) -> str:
    return ""
