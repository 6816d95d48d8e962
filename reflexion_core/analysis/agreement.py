"""How well a judge agrees with the user."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Agreement:
    """A confusion matrix, with the user's mark taken as the truth."""

    right_passed: int
    right_failed: int
    wrong_passed: int
    wrong_failed: int

    @classmethod
    def of(cls, marks_and_rulings: Iterable[tuple[bool, bool]]) -> "Agreement":
        seen = Counter(marks_and_rulings)
        return cls(seen[True, True], seen[True, False], seen[False, True], seen[False, False])

    @property
    def agreed(self) -> int:
        return self.right_passed + self.wrong_failed

    @property
    def total(self) -> int:
        return self.agreed + self.right_failed + self.wrong_passed

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. None where both always said the same one thing, or there is no mark."""
        right, passed = self.right_passed + self.right_failed, self.right_passed + self.wrong_passed
        by_chance = right * passed + (self.total - right) * (self.total - passed)
        room = self.total**2 - by_chance
        return (self.agreed * self.total - by_chance) / room if room else None
