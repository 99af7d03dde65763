"""Random arguments, from pools so small that commands keep meeting each other's data."""

import random

KINDS = ("string", "list", "set", "hash", "zset")
KEYS_PER_KIND = 5

# The year 2100, in seconds. Deadlines start here, and no relative time to live reaches it.
FAR_FUTURE = 4_102_444_800

WORDS = ("a", "b", "c", "d", "ab", "abc", "B", "", "0", "1", "2", "-7", "10", "1.5", b"\0\xff\r\n")
EDGES = (2**31 - 1, 2**31, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63))


class Key(str):
    """A key's name, which mangling does not replace."""


class Keep(str):
    """An argument that a bad value would make harmful, such as a blocking command's timeout.

    Mangling does not replace it, nor change the length of its command.
    """


class Draw(random.Random):
    """A seeded `random.Random`, with draws for the usual kinds of argument."""

    def key(self, kind=None):
        """Mostly from the pool of `kind`, which may be any word; sometimes from another type's."""
        if kind is None or self.chance(0.07):
            kind = self.choice(KINDS)
        return Key(f"{kind}:{self.randrange(KEYS_PER_KIND)}")

    def keys(self, kind=None, least=1, most=3):
        return self.many(lambda: self.key(kind), least, most)

    def counted(self, items):
        """The items, after their number."""
        return [len(items), items]

    def chance(self, probability):
        return self.random() < probability

    def one(self, *choices):
        return self.choice(choices)

    def maybe(self, *arguments, chance=0.3):
        """All of the arguments, or none."""
        return list(arguments) if self.chance(chance) else []

    def options(self, *options, chance=0.25):
        """Some of the options, in any order. A list is an option with its values."""
        chosen = [option for option in options if self.chance(chance)]
        self.shuffle(chosen)
        return chosen

    def many(self, draw, least=1, most=4):
        return [draw() for _ in range(self.randint(least, most))]

    def member(self):
        """An element, field or member: mostly a repeat, sometimes new or too long to pack."""
        if self.chance(0.85):
            return self.choice(WORDS)
        return self.one(f"m{self.randrange(1000)}", self.randrange(1000), "w" * self.one(65, 300))

    def value(self):
        if self.chance(0.75):
            return self.member()
        return self.one(self.integer(), self.randbytes(self.one(3, 40, 200, 5000)))

    def integer(self):
        return self.choice(EDGES) if self.chance(0.1) else self.randint(-20, 20)

    def index(self):
        return self.one(-1000, 100, 1000) if self.chance(0.1) else self.randint(-6, 6)

    def count(self):
        return self.one(0, 1, 1, 2, 3, 5, 100)

    def score(self):
        if self.chance(0.8):
            return self.randint(-8, 8) / 2
        return self.one("inf", "-inf", "+inf", "0.1", "1e21", "-1e-7", "3", 2**53 + 1)

    def pattern(self):
        return self.one("*", "a*", "?", "*b*", "[a-c]", "[^a]*", "m1*", "s*:[0-2]", "\\a", "")

    def database(self):
        return self.one(0, 0, 0, 1, 2)

    def seconds(self):
        """A time to live that outlasts the test, and differs from others by more than any delay."""
        return self.randrange(100, 1_000_000) * 1000

    def milliseconds(self):
        return self.seconds() * 1000

    def deadline(self):
        """A Unix time in seconds: far ahead, or now and then long past."""
        return 1000 if self.chance(0.1) else FAR_FUTURE + self.randrange(5)

    def deadline_ms(self):
        return self.deadline() * 1000 + self.one(0, 1, 499, 500, 999)

    def expiry(self):
        """One of EX, PX, EXAT and PXAT, with its value."""
        return self.one(
            ["EX", self.seconds()],
            ["PX", self.milliseconds()],
            ["EXAT", self.deadline()],
            ["PXAT", self.deadline_ms()],
        )
