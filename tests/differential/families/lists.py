from differential import Family, Keep

family = Family()

# A pop that finds nothing waits this long on both sides, and then gives up.
BRIEFLY = Keep("0.001")


def key(d):
    return d.key("list")


def side(d):
    return d.one("LEFT", "RIGHT")


def index(d):
    return d.randint(-900, 900) if d.chance(0.15) else d.index()


def multi_pop(d):
    return [d.counted(d.keys("list")), side(d), d.maybe("COUNT", d.count())]


family.add(["LPUSH", "RPUSH"], lambda d: [key(d), d.many(d.value)], weight=3)
family.add(["LPUSH", "RPUSH"], lambda d: [key(d), d.many(d.member, 200, 900)], weight=0.15)
family.add(["LPUSHX", "RPUSHX"], lambda d: [key(d), d.many(d.value)])
family.add(["LPOP", "RPOP"], lambda d: [key(d), d.maybe(d.count())])
family.add("LLEN", key)
family.add("LINDEX", lambda d: [key(d), index(d)])
family.add("LRANGE", lambda d: [key(d), index(d), index(d)], weight=2)
# Not mangled, since Redis takes an index of 2**63 - 1 for -1 in a short list.
family.add("LSET", lambda d: [key(d), d.one(index(d), index(d), "x"), d.value()], mangle=False)
family.add("LINSERT", lambda d: [key(d), d.one("BEFORE", "AFTER"), d.member(), d.value()], weight=2)
family.add("LREM", lambda d: [key(d), d.index(), d.member()], weight=2)
family.add("LTRIM", lambda d: [key(d), d.one(0, 1, index(d)), d.one(-1, -2, index(d))])
family.add("LMPOP", multi_pop)
family.add("LMOVE", lambda d: [key(d), key(d), side(d), side(d)])
family.add("RPOPLPUSH", lambda d: [key(d), key(d)])
family.add(["BLPOP", "BRPOP"], lambda d: [d.keys("list", 2), BRIEFLY], weight=0.4)
family.add("BLMPOP", lambda d: [BRIEFLY, multi_pop(d)], weight=0.4)
family.add("BLMOVE", lambda d: [key(d), key(d), side(d), side(d), BRIEFLY], weight=0.3)
family.add("BRPOPLPUSH", lambda d: [key(d), key(d), BRIEFLY], weight=0.3)
family.add("BLPOP", lambda d: [key(d), Keep(d.one("-1", "x", "", "1e30", "nan"))], weight=0.2)


@family.command("LPOS", weight=3)
def _(d):
    options = ["RANK", d.index()], ["COUNT", d.count()], ["MAXLEN", d.count()]
    return [key(d), d.member(), d.options(*options, chance=0.4)]
