"""Streams and their consumer groups."""

from differential.draw import WORDS, Keep, Key
from differential.family import Family
from differential.rules import DELAY_SECONDS
from harness.resp import Aggregate

family = Family()

# Idle times are nothing or a multiple of this, which no delay between two servers reaches.
AGE = DELAY_SECONDS * 10_000
# In 2128. Such a stream takes its next ID from its last, whatever the clock says.
AHEAD = 5_000_000_000_000
POLICIES = ("KEEPREF", "DELREF", "ACKED")


def ages(idle):
    return min(idle // AGE, 1000)


def plain(reply):
    """Nested lists, as RESP2 would give."""
    if isinstance(reply, Aggregate):
        return [plain(part) for pair in reply.items for part in pair]
    return [plain(item) for item in reply] if isinstance(reply, list) else reply


def timeless(reply):
    """Rounds idle times, and blanks what describes Redis's own structure or is not stored."""
    if not isinstance(reply, list):
        return reply
    reply = [timeless(item) for item in reply]
    for at, name in enumerate(reply[:-1]):
        if name in (b"radix-tree-keys", b"radix-tree-nodes", b"seen-time"):
            reply[at + 1] = None
        elif name in (b"idle", b"inactive"):
            reply[at + 1] = ages(reply[at + 1])
    return reply


def same_but_for_clocks(command, ours, theirs):
    def agree(a, b):
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(agree, a, b))
        times = all(isinstance(x, int) and 10**12 < x < 2**62 for x in (a, b))
        return abs(a - b) <= DELAY_SECONDS * 1000 if times else a == b

    return type(ours) is type(theirs) and agree(timeless(plain(ours)), timeless(plain(theirs)))


def same_but_for_idle(command, ours, theirs):
    """For rows of an ID, something, an idle time and a count."""

    def rounded(reply):
        if not isinstance(reply, list):
            return reply
        if len(reply) == 4 and isinstance(reply[2], int):
            return [*reply[:2], ages(reply[2]), reply[3]]
        return [rounded(item) for item in reply]

    return type(ours) is type(theirs) and rounded(plain(ours)) == rounded(plain(theirs))


def key(d):
    return d.key() if d.chance(0.03) else Key(f"stream:{d.randrange(2)}")


def group(d):
    return d.one("g", "g", "g", "g", "g", "h", "h", "")


def consumer(d):
    return d.one("ann", "bob", "")


def entry_id(d):
    if d.chance(0.9):
        return f"5-{d.randrange(d.one(6, 6, 20, 200))}"
    return d.one("0", "0-0", "0-1", "4", "5", "4-18446744073709551615", "5-", "5-x", "-", "+")


def ids(d):
    return ["IDS", d.counted(d.many(lambda: entry_id(d)))]


def bound(d, limit):
    return d.one(limit, limit, entry_id(d), "(" + entry_id(d))


def pairs(d):
    return d.many(lambda: [d.one("a", "a", "b"), d.choice(WORDS)], most=2)


def trimming(d):
    goal = d.one(["MAXLEN", d.one(0, 3, 10, 30, 120)], ["MINID", entry_id(d)])
    sign = d.one([], "=", "~", "~")
    limit = d.maybe("LIMIT", d.one(0, 10, 100, 150), chance=0.4 if sign == "~" else 0.05)
    return [goal[0], sign, goal[1], limit, d.maybe(d.choice(POLICIES), chance=0.5)]


def streams(d, draw_id):
    keys = d.many(lambda: key(d), most=2)
    return ["STREAMS", keys, [draw_id() for _ in keys]]


def waiting(d):
    return d.maybe(Keep("BLOCK"), Keep("1"), chance=0.1)


@family.command("XADD", weight=10)
def _(d):
    options = [d.maybe("NOMKSTREAM", chance=0.1), d.maybe(trimming(d), chance=0.1)]
    return [key(d), options, "5-*" if d.chance(0.85) else entry_id(d), pairs(d)]


family.add(
    "XLEN",
    key,
    weight=0.1,
    then=lambda command: [["XADD", command[1], "5-*", "n", i] for i in range(130)],
)
family.add("DEL", key, weight=0.2, mangle=False)
family.add("XLEN", key)
family.add("XTRIM", lambda d: [key(d), trimming(d)])
family.add("XDEL", lambda d: [key(d), d.many(lambda: entry_id(d), most=2)])
family.add("XDELEX", lambda d: [key(d), d.options(*POLICIES), ids(d)])
family.add("XACKDEL", lambda d: [key(d), group(d), d.options(*POLICIES), ids(d)])
family.add("XACK", lambda d: [key(d), group(d), d.many(lambda: entry_id(d))])
family.add("XRANGE", lambda d: [key(d), bound(d, "-"), bound(d, "+"), d.maybe("COUNT", d.count())])
family.add(
    "XREVRANGE", lambda d: [key(d), bound(d, "+"), bound(d, "-"), d.maybe("COUNT", d.count())]
)


@family.command("XSETID", weight=0.5)
def _(d):
    added = ["ENTRIESADDED", d.one(0, 5, 50, 500)]
    return [key(d), entry_id(d), d.options(added, ["MAXDELETEDID", entry_id(d)])]


@family.command("XREAD", weight=2)
def _(d):
    sources = streams(d, lambda: d.one(entry_id(d), entry_id(d), "$", "+"))
    return [d.maybe("COUNT", d.count()), waiting(d), sources]


@family.command("XREADGROUP", weight=6, compare=same_but_for_idle)
def _(d):
    options = d.options("NOACK", ["CLAIM", d.one(0, AGE)])
    count = d.maybe("COUNT", d.count(), chance=0.7)
    sources = streams(d, lambda: d.one(">", ">", ">", ">", "0", entry_id(d)))
    return ["GROUP", group(d), consumer(d), options, count, waiting(d), sources]


def position(d):
    return [d.one("0", "0", "$", entry_id(d)), d.maybe("ENTRIESREAD", d.one(-1, 0, 3, 1000))]


family.add(
    "XGROUP CREATE", lambda d: [key(d), group(d), position(d), d.maybe("MKSTREAM")], weight=3
)
family.add("XGROUP SETID", lambda d: [key(d), group(d), position(d)])
family.add("XGROUP DESTROY", lambda d: [key(d), group(d)], weight=0.2)
family.add(
    ["XGROUP CREATECONSUMER", "XGROUP DELCONSUMER"],
    lambda d: [key(d), group(d), consumer(d)],
    weight=0.4,
)


@family.command("XPENDING", weight=3, compare=same_but_for_idle)
def _(d):
    query = [d.maybe("IDLE", AGE), bound(d, "-"), bound(d, "+"), d.count(), d.maybe(consumer(d))]
    return [key(d), group(d), d.maybe(query, chance=0.7)]


@family.command("XCLAIM", weight=3)
def _(d):
    time = d.one(["IDLE", 2 * AGE], ["TIME", 1000])
    options = d.options(time, ["RETRYCOUNT", d.count()], "FORCE", "JUSTID", ["LASTID", entry_id(d)])
    targets = d.many(lambda: entry_id(d))
    return [key(d), group(d), consumer(d), Keep(d.one(0, 0, AGE)), targets, options]


@family.command("XAUTOCLAIM", weight=2)
def _(d):
    options = d.options(["COUNT", d.count()], "JUSTID", chance=0.4)
    return [key(d), group(d), consumer(d), Keep(d.one(0, AGE)), bound(d, "-"), options]


@family.command("XNACK", weight=2)
def _(d):
    options = d.options(["RETRYCOUNT", d.count()], "FORCE")
    return [key(d), group(d), d.one("SILENT", "FAIL", "FATAL"), ids(d), options]


def describe(name, arguments, **options):
    family.add(name, arguments, compare=same_but_for_clocks, **options)


describe(
    "XINFO STREAM", lambda d: [key(d), d.maybe("FULL", d.maybe("COUNT", d.count()), chance=0.6)]
)
describe("XINFO GROUPS", key, weight=3)
describe("XINFO CONSUMERS", lambda d: [key(d), group(d)])


# Automatic IDs, long entries and producers' receipts go to a stream that is ahead of the clock.
def ahead(d):
    return Key("ahead:0")


def producer(d):
    return d.one("p", "p", "q")


@family.command("XADD", mangle=False, weight=3)
def _(d):
    tokens = d.one([], ["IDMP", producer(d), d.member()], ["IDMPAUTO", producer(d)])
    fields = d.one(pairs(d), ["long", d.value()])
    return [ahead(d), "NOMKSTREAM", tokens, d.maybe("MAXLEN", 20), "*", fields]


family.add("XADD", lambda d: [ahead(d), f"{AHEAD}-*", pairs(d)], mangle=False, weight=0.5)
family.add(
    "XIDMPRECORD", lambda d: [ahead(d), producer(d), d.member(), f"{AHEAD}-{d.randrange(40)}"]
)
family.add(
    "XCFGSET",
    lambda d: [ahead(d), d.options(["IDMP-DURATION", d.count()], ["IDMP-MAXSIZE", d.count()])],
    weight=0.5,
)
describe("XINFO STREAM", ahead, weight=0.5)


@family.reader("stream", compare=same_but_for_clocks)
def _(client, name):
    return timeless(client.must("XINFO", "STREAM", name, "FULL", "COUNT", 0))
