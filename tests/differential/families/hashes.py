"""Hashes, and the expiry of their fields."""

from differential.draw import WORDS, Keep, Key
from differential.family import Family
from differential.rules import same_deadline, same_shape, scanned_pairs, unordered, unordered_pairs

family = Family()


def key(d):
    return d.key("hash")


def pairs(d):
    return d.many(lambda: [d.member(), d.value()])


def numbered(d):
    first = d.randrange(500)
    return [f"m{i}" for i in range(first, first + d.one(70, 300, 700))]


def fields(d):
    return ["FIELDS", d.counted(numbered(d) if d.chance(0.05) else d.many(d.member))]


def around(d, options, counted):
    """Options may stand on either side of the fields."""
    return [counted, options] if d.chance(0.2) else [options, counted]


family.add("HSET", lambda d: [key(d), pairs(d)], weight=5)
family.add("HSET", lambda d: [key(d), [[name, 1] for name in numbered(d)]], weight=0.3)
family.add("HMSET", lambda d: [key(d), pairs(d)])
family.add("HSETNX", lambda d: [key(d), d.member(), d.value()])
family.add(["HGET", "HEXISTS", "HSTRLEN"], lambda d: [key(d), d.member()])
family.add(["HMGET", "HDEL"], lambda d: [key(d), d.many(d.member)], weight=2)
family.add(["HMGET", "HDEL"], lambda d: [key(d), numbered(d)], weight=0.3)
family.add("HLEN", key)
family.add(["HKEYS", "HVALS"], key, compare=unordered)
family.add("HGETALL", key, compare=unordered_pairs)
family.add("HINCRBY", lambda d: [key(d), d.member(), d.integer()], weight=2)
family.add("HINCRBYFLOAT", lambda d: [key(d), d.member(), d.score()], weight=2)
family.add(
    "HRANDFIELD",
    lambda d: [key(d), d.maybe(d.index(), d.maybe("WITHVALUES", chance=0.5), chance=0.8)],
    compare=same_shape,
)


@family.command("HSCAN", compare=scanned_pairs)
def _(d):
    options = d.options(["MATCH", d.pattern()], "NOVALUES")
    return [key(d), Keep("0"), Keep("COUNT"), Keep("100000"), options]


def add_expire(name, draw_time):
    def arguments(d):
        condition = d.options("NX", "XX", "GT", "LT", chance=0.15)
        return [key(d), draw_time(d), around(d, condition, fields(d))]

    family.add(name, arguments)


add_expire("HEXPIRE", lambda d: d.seconds())
add_expire("HPEXPIRE", lambda d: d.milliseconds())
add_expire("HEXPIREAT", lambda d: d.deadline())
add_expire("HPEXPIREAT", lambda d: d.deadline_ms())
family.add(["HPERSIST", "HGETDEL"], lambda d: [key(d), fields(d)])
family.add(
    ["HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME"],
    lambda d: [key(d), fields(d)],
    compare=same_deadline,
)


@family.command("HGETEX", weight=2)
def _(d):
    return [key(d), around(d, d.options(d.expiry(), "PERSIST", chance=0.35), fields(d))]


@family.command("HSETEX", weight=2)
def _(d):
    options = d.options("FNX", "FXX", "KEEPTTL", chance=0.15) + d.maybe(d.expiry(), chance=0.5)
    return [key(d), around(d, options, ["FIELDS", d.counted(pairs(d))])]


# These keys stay small and never expire, so their order is compared too.
def record(d):
    return Key(f"record:{d.randrange(2)}")


family.add("HSET", lambda d: [record(d), d.many(lambda: d.choices(WORDS, k=2))])
family.add("HDEL", lambda d: [record(d), d.choices(WORDS, k=3)])
family.add("HGETALL", record)


@family.reader("hash", compare=same_deadline)
def _(client, name):
    names = sorted(client.must("HKEYS", name))
    expiries = client("HPEXPIRETIME", name, "FIELDS", len(names), *names)
    # An older Redis has no such command, and then no field has been given an expiry.
    return expiries if isinstance(expiries, list) else [-1] * len(names)
