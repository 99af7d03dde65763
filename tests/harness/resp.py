"""RESP2 and RESP3 values. No two wire types compare equal.

A bulk string is `bytes`, an integer `int`, an array `list`, and the protocol's own null `None`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    text: str

    def __repr__(self):
        return f"{type(self).__name__}({self.text!r})"


class Status(Line):
    pass


class Error(Line):
    pass


class Double(Line):
    pass


class BigNumber(Line):
    pass


class Verbatim(Line):
    """`text` starts with the format, as in "txt:"."""


class Null(Line):
    """A null array, or a null of the protocol that the connection does not speak."""


@dataclass(frozen=True)
class Boolean:
    value: bool


@dataclass
class Aggregate:
    items: list


class Set(Aggregate):
    pass


class Push(Aggregate):
    pass


class Map(Aggregate):
    """`items` holds (key, value) tuples, in the order sent."""


OK = Status("OK")
QUEUED = Status("QUEUED")
NULL_ARRAY = Null("*-1")

LINES = {b"+": Status, b"-": Error, b",": Double, b"(": BigNumber}
BLOBS = {b"=": Verbatim, b"!": Error}
LISTS = {b"*": list, b"~": Set, b">": Push}


def is_error(reply, prefix=""):
    return isinstance(reply, Error) and reply.text.startswith(prefix)


def to_bytes(argument):
    return argument if isinstance(argument, bytes) else str(argument).encode()


def encode(*command):
    words = [to_bytes(argument) for argument in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


def read_value(stream, protocol):
    """Reads one value from a binary file. Raises ConnectionError if the file ends first."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError("the server closed the connection")
    assert line.endswith(b"\r\n") and b"\r" not in line[:-2], f"malformed line {line!r}"
    kind, rest = line[:1], line[1:-2]
    if line in (b"$-1\r\n", b"*-1\r\n", b"_\r\n"):
        return None if kind == (b"$" if protocol == 2 else b"_") else Null(_text(line[:-2]))
    if kind == b"$":
        return _read_blob(stream, int(rest))
    if kind == b":":
        return int(rest)
    if kind in LINES:
        return LINES[kind](_text(rest))
    if kind in LISTS:
        return LISTS[kind]([read_value(stream, protocol) for _ in range(int(rest))])
    if kind in BLOBS:
        return BLOBS[kind](_text(_read_blob(stream, int(rest))))
    if kind == b"%":
        flat = [read_value(stream, protocol) for _ in range(2 * int(rest))]
        return Map(list(zip(flat[::2], flat[1::2], strict=True)))
    assert line in (b"#t\r\n", b"#f\r\n"), f"unknown type in {line!r}"
    return Boolean(rest == b"t")


def _text(data):
    return data.decode(errors="surrogateescape")


def _read_blob(stream, size):
    data = stream.read(size + 2)
    if len(data) < size + 2:
        raise ConnectionError("the server closed the connection")
    assert data.endswith(b"\r\n"), f"a string of {size} bytes ends in {data[-8:]!r}"
    return data[:-2]
