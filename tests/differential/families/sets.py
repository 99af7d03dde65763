"""Sets."""

from differential.draw import Keep, Key
from differential.family import Family
from differential.rules import same_shape, scanned, unordered

family = Family()


def key(d):
    return d.key("set")


def members(d):
    return d.many(d.integer if d.chance(0.3) else d.member)


def crowd(d):
    first, prefix = d.randrange(500), d.one("", "m")
    return [f"{prefix}{i}" for i in range(first, first + d.one(70, 300, 700))]


family.add("SADD", lambda d: [key(d), members(d)], weight=5)
family.add(["SREM", "SMISMEMBER"], lambda d: [key(d), members(d)], weight=2)
family.add(["SADD", "SREM", "SMISMEMBER"], lambda d: [key(d), crowd(d)], weight=0.3)
family.add("SISMEMBER", lambda d: [key(d), d.member()])
family.add("SCARD", key)
family.add("SMEMBERS", key, compare=unordered)
family.add("SMOVE", lambda d: [key(d), key(d), d.member()], weight=3)
family.add(["SINTER", "SUNION", "SDIFF"], lambda d: d.keys("set", most=4), compare=unordered)
family.add(["SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE"], lambda d: [key(d), d.keys("set")])
family.add("SINTERCARD", lambda d: [d.counted(d.keys("set")), d.maybe("LIMIT", d.count())])
family.add("SRANDMEMBER", lambda d: [key(d), d.maybe(d.index(), chance=0.8)], compare=same_shape)
family.add(
    "SPOP",
    lambda d: [key(d), d.maybe(d.count(), chance=0.6)],
    compare=same_shape,
    then=lambda command: [["EXISTS", command[1]], ["DEL", command[1]]],
    weight=0.5,
)
family.add(
    "SSCAN",
    lambda d: [key(d), Keep("0"), Keep("COUNT"), Keep("100000"), d.maybe("MATCH", d.pattern())],
    compare=scanned,
)


# These keys hold a few integers alone, so their order is compared too.
def numbers(d):
    return Key(f"numbers:{d.randrange(2)}")


family.add(["SADD", "SREM"], lambda d: [numbers(d), d.many(d.integer)], mangle=False)
family.add("SMEMBERS", numbers)
family.add(["SUNION", "SDIFF"], lambda d: [numbers(d), numbers(d)], mangle=False, weight=0.5)
