"""Random command sequences, sent to Holdfast and to Redis. See docs/testing.md."""

from differential.draw import Draw, Keep
from differential.family import Family
from differential.rules import (
    any_reply,
    close,
    exact,
    near,
    same_deadline,
    same_shape,
    scanned,
    scanned_pairs,
    unordered,
    unordered_pairs,
)

__all__ = [
    "Draw",
    "Family",
    "Keep",
    "any_reply",
    "close",
    "exact",
    "near",
    "same_deadline",
    "same_shape",
    "scanned",
    "scanned_pairs",
    "unordered",
    "unordered_pairs",
]
