"""Runs one workload on two servers, and describes where they part."""

from os.path import commonprefix

from differential.keyspace import keyspace_differences, read_keyspace
from differential.rules import close
from harness.resp import Error

MOST_FINDINGS = 6
BATCHES_PER_KEYSPACE_CHECK = 60


def shown(value, other, width=300):
    """The part of `value` around its first difference from `other`."""
    text = repr(value)
    start = max(0, len(commonprefix([text, repr(other)])) - width // 2)
    return "..." * (start > 0) + text[start : start + width] + "..." * (len(text) > start + width)


def shown_command(command):
    words = (repr(word if len(word) <= 40 else word[:12] + b"...")[1:] for word in command[:24])
    return " ".join(words) + (" ..." if len(command) > 24 else "")


class Comparison:
    """After a difference it empties both servers and goes on, so one run shows several."""

    def __init__(self, ours, theirs, protocol, readers=None, older=False):
        """`older` forgives an older Redis its error texts and its way of printing doubles."""
        self._servers = ours, theirs
        self._protocol, self._readers, self._older = protocol, readers, older
        self._clients = []
        self._history = []
        self._findings = {}

    def run(self, batches):
        """Returns a report of the differences, which is empty if there were none."""
        self._start_afresh()
        for number, batch in enumerate(batches, 1):
            same = self._replies_agree(batch)
            if same and number % BATCHES_PER_KEYSPACE_CHECK == 0:
                same = self._keyspaces_agree()
            if not same:
                self._start_afresh()
            if len(self._findings) == MOST_FINDINGS:
                break
        self._keyspaces_agree()
        return "\n\n".join(self._findings.values())

    def _start_afresh(self):
        for client in self._clients:
            client.close()
        self._clients = [server.client(self._protocol) for server in self._servers]
        for client in self._clients:
            client.must("FLUSHALL")
        self._history.clear()

    def _replies_agree(self, batch):
        try:
            ours, theirs = (batch.send(client) for client in self._clients)
        except OSError as error:
            commands = "\n".join(shown_command(step.command) for step in batch.steps)
            raise AssertionError(f"{error!r} in this batch ({batch.mode}):\n{commands}") from None
        for (step, a), (_, b) in zip(ours, theirs, strict=False):
            if not self._same(step, a, b):
                title = f"{shown_command(step.command)} ({batch.mode})"
                self._record(step.command[0].upper(), title, step.command[1:], a, b)
                return False
            if not isinstance(b, Error) and self._history[-1:] != [step.command]:
                self._history.append(step.command)
        return True

    def _same(self, step, ours, theirs):
        if self._forgiven(ours, theirs):
            return True
        if ours == theirs or isinstance(ours, Error) or isinstance(theirs, Error):
            return ours == theirs
        return step.compare(step.command, ours, theirs)

    def _forgiven(self, ours, theirs):
        both_errors = isinstance(ours, Error) and isinstance(theirs, Error)
        return self._older and (both_errors or close(relative=0)([], ours, theirs))

    def _keyspaces_agree(self):
        contents = (read_keyspace(server, self._readers) for server in self._servers)
        for (database, key, aspect), a, b in keyspace_differences(*contents):
            if not self._forgiven(a, b):
                self._record(aspect, f"{key!r} in database {database} ({aspect})", [key], a, b)
                return False
        return True

    def _record(self, kind, title, words, ours, theirs):
        keys = {word for word in words if b":" in word} or set(words[:1])
        related = [command for command in self._history if keys.intersection(command[1:])]
        lines = [title, f"  ours:  {shown(ours, theirs)}", f"  Redis: {shown(theirs, ours)}"]
        if not (isinstance(ours, Error) and isinstance(theirs, Error)):
            lines += [f"  after: {shown_command(command)}" for command in related[-6:]]
        self._findings.setdefault(kind, "\n".join(lines))
