"""Holding threads back at their atomics, so that an order between them shows only if the program enforces it.

A thread that ran from start to end in one turn would release all its accesses before the next one acquired anything,
and any two atomics would pass for a lock. So a thread that is about to release some accesses waits, until the others
have gone as far as they can. A real lock or flag stops them, and a look-alike lets them run into the race.
"""

from typing import Generic, NamedTuple, TypeVar

# No block starts while this many threads are held.
_CROWD = 2048
# At a real lock, each thread that gets through makes all the others try again. So after this many tries, the atomics
# that have been met hold no more threads. A thread that pauses has used a whole turn of tries.
_MOST_TRIES, _TRIES_IN_A_PAUSE = 8192, 64

_Thread = TypeVar("_Thread")


class Stake(NamedTuple):
    """What a thread has to release. One with less goes first."""

    only_releases: bool = False
    writes: int = 0
    reads: int = 0


class Turns(Generic[_Thread]):
    """The threads of one launch that are held before an atomic."""

    def __init__(self) -> None:
        self._held: list[tuple[Stake, _Thread]] = []
        self._tries = 0
        self._sites_met: set[int] = set()
        self.sites_given_up: set[int] = set()

    def hold(self, thread: _Thread, site: int, stake: Stake) -> None:
        self._tries += 1
        self._sites_met.add(site)
        self._held.append((stake, thread))

    def count_pause(self) -> None:
        self._tries += _TRIES_IN_A_PAUSE if self._held else 0

    @property
    def is_crowded(self) -> bool:
        """Whether the held threads should go on before any more start."""
        return len(self._held) >= _CROWD or self._tries >= _MOST_TRIES

    def let_go(self) -> list[_Thread]:
        """The threads that go on now: all that have nothing to release, and then the one that has least."""
        held, self._held = self._held, []
        if self._tries >= _MOST_TRIES:
            self.sites_given_up |= self._sites_met
            self._tries = 0
            # The one that is about to open a lock goes first, so that the others need not spin.
            return [thread for _, thread in sorted(held, key=lambda one: one[0], reverse=True)]
        going = [thread for stake, thread in held if stake == Stake()]
        self._held = [(stake, thread) for stake, thread in held if stake != Stake()]
        if self._held:
            least = min(stake for stake, _ in self._held)
            places = [place for place, (stake, _) in enumerate(self._held) if stake == least]
            # Of equals the second goes first, so that threads are tried both before and after their neighbours.
            going.append(self._held.pop(places[:2][-1])[1])
        return going
