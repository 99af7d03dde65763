"""Appends to a list on the primary, with or without WAIT, and reads its end on another node.

The lists only grow, so the final ones tell what committed, and in which order. A read's value is
the value that was just appended, and then the values that the node showed.
"""

from collections.abc import Iterator

from ..client import Client
from ..dataset import Dataset
from ..history import History, Operation, Outcome, Violation

_LISTS = [f"replicated:{number}" for number in range(4)]
_SHOWN = 3
_WAIT_MS = 500

# The kinds of read: after a WAIT that counted the node, after a plain write, and after neither.
AFTER_WAIT, AFTER_WRITE, OTHER = "read-after-wait", "read-after-write", "replica-read"


async def step(client: Client) -> None:
    key, value = client.random.choice(_LISTS), client.unique_value()
    # WAIT does not say whom it counted, so it has to count every node that could be following.
    followers, kind = client.most_followers(), OTHER
    with client.record("replicate", key, value):
        if client.random.random() < 0.5:
            await client.call(("RPUSH", key, value))
            kind = AFTER_WRITE
        else:
            counted = await client.call(("RPUSH", key, value), ("WAIT", followers, _WAIT_MS))
            kind = AFTER_WAIT if counted >= max(followers, client.most_followers()) else OTHER
    site = client.random.choice(client.peers())
    # On a new connection it may be another process than the one that WAIT counted.
    with client.record(kind if client.has_reader(site) else OTHER, key) as read:
        read.node = site.name
        read.value = " ".join([value, *await client.read_on(site, ("LRANGE", key, -_SHOWN, -1))])


def _reads(history: History, *kinds: str) -> Iterator[tuple[Operation, str, list[str]]]:
    for read in history.of_kind(*kinds):
        if read.outcome is Outcome.OK and read.value:
            written, *shown = read.value.split()
            yield read, written, shown


def _positions(final: Dataset) -> dict[str, int]:
    return {value: at for key in _LISTS for at, value in enumerate(final.get(key, []))}


def _is_stale(written: str, shown: list[str], positions: dict[str, int]) -> bool:
    """A value that is gone at the end has no place in the order. Other checks report it."""
    if not all(value in positions for value in (written, *shown)):
        return False
    return not shown or positions[shown[-1]] < positions[written]


def check_fresh(history: History, final: Dataset) -> list[Violation]:
    positions = _positions(final)
    return [
        Violation(read.end, f"{read.node} lacked {written} in {read.key}, though WAIT counted it")
        for read, written, shown in _reads(history, AFTER_WAIT)
        if _is_stale(written, shown, positions)
    ]


def check_committed(history: History, final: Dataset) -> list[Violation]:
    positions, violations = _positions(final), []
    for read, _, shown in _reads(history, AFTER_WAIT, AFTER_WRITE, OTHER):
        end = positions.get(shown[-1], -1) + 1 if shown else 0
        if shown != final.get(read.key, [])[max(end - _SHOWN, 0) : end]:
            message = f"{read.node} showed {read.key} ending in {' '.join(shown)}"
            violations.append(Violation(read.end, f"{message}, which the final list lacks"))
    return violations


def fact(history: History, final: Dataset) -> str:
    positions = _positions(final)

    def tally(kind: str) -> str:
        stale = [_is_stale(value, shown, positions) for _, value, shown in _reads(history, kind)]
        return f"{sum(stale)} of {len(stale)}"

    return f"stale replica reads: {tally(AFTER_WAIT)} after WAIT, {tally(AFTER_WRITE)} without it"
