from differential import Family, Keep, same_deadline, same_shape, scanned, unordered
from differential.draw import KINDS, Key

family = Family()


def condition(d):
    return d.options("NX", "XX", "GT", "LT", chance=0.2)


def sort_options(d):
    gets = [["GET", d.one("#", "string:*", "hash:*->a", "hash:*->", "fixed")] for _ in range(2)]
    return d.options(d.one("ASC", "DESC"), *gets, chance=0.35)


def limit(d):
    return d.maybe("LIMIT", d.index(), d.one(d.index(), d.integer()))


def ordered_key(d):
    """Never a set, whose elements come in any order when they are not sorted."""
    return Key(d.one("ordered:list", "ordered:zset"))


def small(d):
    return d.randrange(6)


# Something to work on.
family.add("SET", lambda d: [d.key("string"), d.one(small(d), d.value(), "x" * 9000)], weight=3)
family.add("RPUSH", lambda d: [d.one(d.key("list"), Key("ordered:list")), small(d)], weight=2)
family.add("ZADD", lambda d: [d.one(d.key("zset"), Key("ordered:zset")), small(d), small(d)])
family.add("SADD", lambda d: [d.key("set"), d.many(lambda: small(d))])
family.add("HSET", lambda d: [d.key("hash"), "a", small(d)])

family.add(["DEL", "UNLINK"], lambda d: d.keys(), weight=0.5)
family.add(["EXISTS", "TOUCH"], lambda d: d.keys(most=6))
family.add(["TYPE", "PERSIST", "OBJECT FREQ"], lambda d: d.key())
family.add(
    ["OBJECT IDLETIME", "OBJECT REFCOUNT", "DUMP"],
    lambda d: d.key(),
    compare=same_shape,
    weight=0.3,
)
family.add(["RENAME", "RENAMENX"], lambda d: [d.key(), d.key()])
family.add("MOVE", lambda d: [d.key(), d.database()])
family.add("COPY", lambda d: [d.key(), d.key(), d.options("REPLACE", ["DB", d.database()])])

family.add("EXPIRE", lambda d: [d.key(), d.one(d.seconds(), d.seconds(), -1), condition(d)])
family.add("PEXPIRE", lambda d: [d.key(), d.milliseconds(), condition(d)])
family.add("EXPIREAT", lambda d: [d.key(), d.deadline(), condition(d)])
family.add("PEXPIREAT", lambda d: [d.key(), d.deadline_ms(), condition(d)])
family.add(["TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"], lambda d: d.key(), compare=same_deadline)

family.add("KEYS", lambda d: d.pattern(), compare=unordered)
family.add("RANDOMKEY", lambda d: [], compare=same_shape, weight=0.3)
family.add("DBSIZE", lambda d: [])
family.add("SWAPDB", lambda d: [d.database(), d.database()], weight=0.3)
family.add(["FLUSHDB", "FLUSHALL"], lambda d: d.options("ASYNC", "SYNC"), weight=0.05)


@family.command("SCAN", compare=scanned)
def _(d):
    filters = d.options(["MATCH", d.pattern()], ["TYPE", d.one(*KINDS, "LIST", "none")], chance=0.5)
    return [Keep("0"), filters, Keep("COUNT"), Keep("100000")]


@family.command(["SORT", "SORT_RO"], weight=2, mangle=False)
def _(d):
    order = d.one([], ["BY", "string:*"], ["BY", "hash:*->a"])
    store = d.maybe("STORE", d.key("list"), chance=0.2)
    return [d.key(d.one("list", "set", "zset")), order, sort_options(d), limit(d), store]


@family.command("SORT")
def _(d):
    return [ordered_key(d), d.maybe("BY", "nosort", chance=0.7), sort_options(d), limit(d)]


# Without STORE, Redis compares by its locale and stops at a zero byte, which these keys never hold.
family.add("SORT_RO", lambda d: [ordered_key(d), "ALPHA", sort_options(d), limit(d)], mangle=False)
family.add("SORT", lambda d: [d.key(), "ALPHA", limit(d), "STORE", d.key()], mangle=False)
family.add("SORT", lambda d: [d.key("set"), "BY", "nosort", "STORE", d.key()], mangle=False)
family.add(
    "SORT", lambda d: ["ordered:list", "BY", "string:*", "ALPHA", "STORE", d.key()], mangle=False
)

# What Redis 8.8 dumps for a string, a list, a set, a hash and a sorted set.
PAYLOADS = (
    bytes.fromhex("0001610e00cda537e4dc0569c5"),
    bytes.fromhex("1201020c0c00000002000101816202ff0e0080a5fc7f7882076d"),
    bytes.fromhex("0b0c0200000002000000010002000e001d22e0ce67d8345f"),
    bytes.fromhex("100c0c00000002008161020101ff0e00f6fd4b97f924f0aa"),
    bytes.fromhex("110f0f000000020081610283312e3504ff0e007a57b666d3bd69e9"),
)


@family.command("RESTORE", weight=2)
def _(d):
    absolute = [d.deadline_ms(), d.choice(PAYLOADS), Keep("ABSTTL")]
    relative = [d.one(0, d.milliseconds()), d.choice(PAYLOADS)]
    options = d.options("REPLACE", "REPLACE", ["IDLETIME", 100], ["FREQ", 7], chance=0.3)
    return [d.key(), d.one(absolute, relative), options]
