"""When two replies count as the same.

A rule is `rule(command, ours, theirs) -> bool`, where `command` is the list of bytes that was sent.
It is asked only about replies that differ, and never about errors.
"""

import math

from differential.draw import FAR_FUTURE
from harness.resp import Aggregate, Double

# How far apart two servers may run the same command, on a very busy machine.
DELAY_SECONDS = 300


def exact(command, ours, theirs):
    return ours == theirs


def any_reply(command, ours, theirs):
    return True


def unordered(command, ours, theirs):
    """The same elements of an array, set or map, in any order."""
    return _same_when_sorted(ours, theirs, _elements)


def unordered_pairs(command, ours, theirs):
    """As `unordered`, where RESP2 flattens fields and values into one array."""
    return _same_when_sorted(ours, theirs, _pairs)


def scanned(command, ours, theirs):
    """For a SCAN that finishes in one call: give it cursor 0 and a large COUNT, both as Keep."""
    return ours[0] == theirs[0] and unordered(command, ours[1], theirs[1])


def scanned_pairs(command, ours, theirs):
    rule = unordered if b"NOVALUES" in (word.upper() for word in command[3:]) else unordered_pairs
    return ours[0] == theirs[0] and rule(command, ours[1], theirs[1])


def same_shape(command, ours, theirs):
    """The same types and lengths throughout, for replies that are chosen at random."""
    return _all_leaves(ours, theirs, lambda a, b: True)


def near(tolerance):
    """Integers, at any depth, may differ this much. Codes, which are 0 or less, may not."""

    def agree(a, b):
        return isinstance(a, int) and min(a, b) > 0 and abs(a - b) <= tolerance

    return lambda command, ours, theirs: _all_leaves(ours, theirs, agree)


def same_deadline(command, ours, theirs):
    """Times to live and Unix times, at any depth, in the unit that the command's name implies.

    A deadline that was given as a Unix time must be exact; others depend on when they were set.
    """
    name = command[0].upper()
    scale = 1000 if name.startswith((b"P", b"HP")) else 1

    def agree(a, b):
        given = name.endswith(b"TIME") and isinstance(b, int) and b >= FAR_FUTURE * scale
        return not given and near(DELAY_SECONDS * scale)(command, a, b)

    return _all_leaves(ours, theirs, agree)


def close(relative=1e-9, absolute=0.0):
    """Numbers in strings and doubles, at any depth, may differ by rounding."""

    def agree(a, b):
        try:
            a, b = (float(x.text if isinstance(x, Double) else x) for x in (a, b))
        except (TypeError, ValueError):
            return False
        return math.isclose(a, b, rel_tol=relative, abs_tol=absolute)

    return lambda command, ours, theirs: _all_leaves(ours, theirs, agree)


def _elements(reply):
    if isinstance(reply, Aggregate):
        return reply.items
    return reply if isinstance(reply, list | tuple) else None


def _pairs(reply):
    if isinstance(reply, list) and all(_elements(item) is None for item in reply):
        return [reply[i : i + 2] for i in range(0, len(reply), 2)]
    return _elements(reply)


def _same_when_sorted(ours, theirs, split):
    if type(ours) is not type(theirs) or _elements(ours) is None:
        return ours == theirs
    return sorted(map(repr, split(ours))) == sorted(map(repr, split(theirs)))


def _all_leaves(ours, theirs, agree):
    if type(ours) is not type(theirs):
        return False
    left, right = _elements(ours), _elements(theirs)
    if left is None:
        return ours == theirs or agree(ours, theirs)
    return len(left) == len(right) and all(
        _all_leaves(a, b, agree) for a, b in zip(left, right, strict=True)
    )
