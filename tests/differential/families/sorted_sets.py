from differential import Family, Keep, same_shape
from differential.draw import Key

family = Family()

# A pop that finds nothing waits this long on both sides, and then gives up.
BRIEFLY = Keep("0.001")


def key(d):
    return d.key("zset")


def level_key(d):
    """A set whose scores are all equal, since ranges of members have no meaning in others."""
    return Key("level:mistyped" if d.chance(0.05) else f"level:{d.randrange(3)}")


def member(d):
    return f"m{d.randrange(1000)}" if d.chance(0.2) else d.member()


def rank(d):
    return d.randint(-300, 300) if d.chance(0.15) else d.index()


def ranks(d):
    return [rank(d), rank(d)]


def scores(d):
    return [d.one("", "", "(") + str(d.one(d.score(), d.score(), end)) for end in ("-inf", "inf")]


def names(d):
    def bound(end):
        return end if d.chance(0.3) else d.one("[", "(") + d.one("", "a", "ab", "c", "m3", "m55")

    return [bound("-"), bound("+")] if d.chance(0.9) else [bound("+"), bound("-")]


def limit(d):
    return ["LIMIT", d.one(0, 0, 1, 2, 50, -1), d.one(d.count(), -1)]


def any_range(d):
    """The key and what follows it in ZRANGE."""
    reverse = d.maybe("REV")
    step = -1 if reverse else 1
    return d.one(
        [key(d), ranks(d), reverse, d.maybe(limit(d), chance=0.05)],
        [key(d), scores(d)[::step], "BYSCORE", reverse, d.maybe(limit(d))],
        [level_key(d), names(d)[::step], reverse, d.maybe(limit(d)), "BYLEX"],
    )


def inputs(d):
    return d.many(lambda: d.key(d.one("zset", "zset", "set")), 1, 4)


def weighed_inputs(d):
    keys = inputs(d)
    weights = ["WEIGHTS", [d.one(d.score(), 0, 1) for _ in keys]]
    aggregate = ["AGGREGATE", d.one("SUM", "MIN", "MAX", "COUNT")]
    return [d.counted(keys), d.options(weights, aggregate, chance=0.4)]


def multi_pop(d):
    return [d.counted(d.keys("zset")), d.one("MIN", "MAX"), d.maybe("COUNT", d.count())]


def with_scores(d):
    return d.maybe("WITHSCORES", chance=0.5)


def same_scan(command, ours, theirs):
    """In any order, and by value: Redis gives a big set's scores with 17 digits."""

    def contents(reply):
        cursor, flat = reply
        return cursor, sorted(zip(flat[::2], map(float, flat[1::2]), strict=True))

    return contents(ours) == contents(theirs)


@family.command("ZADD", weight=8)
def _(d):
    options = d.options("NX", "XX", "GT", "LT", "CH", "INCR", chance=0.12)
    return [key(d), options, d.many(lambda: [d.score(), member(d)], 1, d.one(1, 5))]


@family.command("ZADD", weight=0.3)
def _(d):
    return [key(d), d.many(lambda: [d.score(), f"m{d.randrange(1000)}"], 100, 500)]


@family.command("ZADD", weight=1.5, mangle=False)
def _(d):
    return [level_key(d), d.many(lambda: [0, member(d)], 1, d.one(5, 5, 600))]


@family.command("ZSCAN", compare=same_scan)
def _(d):
    return [key(d), Keep("0"), Keep("COUNT"), Keep("100000"), d.maybe("MATCH", d.pattern())]


family.add("ZINCRBY", lambda d: [key(d), d.score(), member(d)], weight=2)
family.add(["ZREM", "ZMSCORE"], lambda d: [key(d), d.many(lambda: member(d))])
family.add("ZCARD", key)
family.add("ZSCORE", lambda d: [key(d), member(d)])
family.add(["ZRANK", "ZREVRANK"], lambda d: [key(d), member(d), d.maybe("WITHSCORE")])
family.add(
    "ZRANDMEMBER",
    lambda d: [key(d), d.maybe(d.index(), with_scores(d), chance=0.8)],
    compare=same_shape,
)

family.add("ZRANGE", lambda d: [any_range(d), d.maybe("WITHSCORES")], weight=5)
family.add("ZRANGESTORE", lambda d: [key(d), any_range(d)])
family.add("ZREVRANGE", lambda d: [key(d), ranks(d), with_scores(d)])
family.add("ZRANGEBYSCORE", lambda d: [key(d), scores(d), d.options("WITHSCORES", limit(d))])
family.add(
    "ZREVRANGEBYSCORE", lambda d: [key(d), scores(d)[::-1], d.options("WITHSCORES", limit(d))]
)
family.add("ZRANGEBYLEX", lambda d: [level_key(d), names(d), d.maybe(limit(d))])
family.add("ZREVRANGEBYLEX", lambda d: [level_key(d), names(d)[::-1], d.maybe(limit(d))])
family.add("ZCOUNT", lambda d: [key(d), scores(d)])
family.add("ZLEXCOUNT", lambda d: [level_key(d), names(d)])
family.add("ZREMRANGEBYRANK", lambda d: [key(d), ranks(d)], weight=0.5)
family.add("ZREMRANGEBYSCORE", lambda d: [key(d), scores(d)], weight=0.5)
family.add("ZREMRANGEBYLEX", lambda d: [level_key(d), names(d)], weight=0.5)

family.add(["ZPOPMIN", "ZPOPMAX"], lambda d: [key(d), d.maybe(d.count())], weight=0.6)
family.add("ZMPOP", multi_pop)
family.add(["BZPOPMIN", "BZPOPMAX"], lambda d: [d.keys("zset", 2), BRIEFLY], weight=0.4)
family.add("BZMPOP", lambda d: [BRIEFLY, multi_pop(d)], weight=0.4)

family.add(["ZUNION", "ZINTER"], lambda d: [weighed_inputs(d), with_scores(d)], weight=1.5)
family.add(["ZUNIONSTORE", "ZINTERSTORE"], lambda d: [key(d), weighed_inputs(d)])
family.add("ZDIFF", lambda d: [d.counted(inputs(d)), with_scores(d)])
family.add("ZDIFFSTORE", lambda d: [key(d), d.counted(inputs(d))], weight=0.5)
family.add("ZINTERCARD", lambda d: [d.counted(inputs(d)), d.maybe("LIMIT", d.count())])
family.add("SADD", lambda d: [d.key("set"), d.many(lambda: member(d), 1, 20)], weight=0.5)
family.add("SADD", lambda d: [Key("level:mistyped"), "a"], weight=0.1)
