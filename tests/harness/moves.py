"""Driving slot moves between the groups of a harness cluster."""

from harness.cluster import ask, fields, id_of, slot_of
from harness.waiting import wait_until

ENDS = ("done", "aborted", "refused", "cancelled")
LONGEST_LINGER = 60_000


def moves_of(node):
    """CLUSTER MOVES, as dicts with text for bytes. Nothing from a node that cannot tell now."""
    reply = ask(node, "CLUSTER", "MOVES")
    rows = map(fields, reply) if isinstance(reply, list) else []
    return [{k: v.decode() if isinstance(v, bytes) else v for k, v in row.items()} for row in rows]


class Move:
    """Of the slots of some hash tags, or of (first, last) ranges."""

    def __init__(self, source, target, *slots):
        self.source, self.target = source, target
        ranges = [one if isinstance(one, tuple) else (slot_of(one),) * 2 for one in slots]
        self._words = [id_of(target), *(end for pair in ranges for end in pair)]

    def send(self, *options):
        return ask(self.source.primary(), "CLUSTER", "MOVESLOTS", *self._words, *options)

    def start(self, *options):
        """Also lets a move go on that lingers."""
        reply = self.send(*options)
        assert isinstance(reply, int), reply
        return self

    def reach(self, phase, *options):
        """Starts it or lets it go on, and leaves it lingering in that phase."""
        row = self.start("LINGER", phase, LONGEST_LINGER, *options).wait_for(phase, *ENDS)
        assert row["phase"] == phase, row
        return self

    def row(self):
        def outgoing():
            return [row for row in moves_of(self.source.primary()) if row["direction"] == "out"]

        return wait_until(outgoing, "the source to list its move")[0]

    def wait_for(self, *phases):
        return wait_until(lambda: (row := self.row())["phase"] in phases and row, phases)

    def end(self):
        return self.wait_for(*ENDS)

    def finish(self, *options):
        """Starts it or lets it go on, and expects it to succeed."""
        row = self.start(*options).end()
        assert row["phase"] == "done", row
        return row
