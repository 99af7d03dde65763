"""Appends unique values to lists. Each acknowledged one must be there at the end, exactly once."""

from collections import Counter

from ..client import Client
from ..dataset import Dataset
from ..history import History, Outcome, Violation

_LISTS = [f"ledger:{number}" for number in range(16)]


async def step(client: Client) -> None:
    key, value = client.random.choice(_LISTS), client.unique_value()
    with client.record("append", key, value) as operation:
        await client.call(("RPUSH", key, value))
        operation.wrote = True


def check(history: History, final: Dataset) -> list[Violation]:
    stored: Counter[tuple[str, str | None]] = Counter(
        (key, value) for key in _LISTS for value in final.get(key, [])
    )
    violations = []
    for append in history.of_kind("append"):
        copies = stored.pop((append.key, append.value), 0)
        if copies == 0 and append.outcome is Outcome.OK:
            problem = f"was acknowledged by {append.node} and is lost"
        elif copies > 0 and append.outcome is Outcome.REFUSED:
            problem = f"was refused by {append.node} and is stored"
        elif copies > 1:
            problem = f"is stored {copies} times"
        else:
            continue
        violations.append(Violation(append.end, f"{append.value} in {append.key} {problem}"))
    return violations + [
        Violation(history.now(), f"{value} in {key} was never written") for key, value in stored
    ]
