from differential import Family

family = Family()

# Of "a" and of "1".
DIGESTS = ("e6c632b61e964e1f", "E6C632B61E964E1F", "65cd25028f98f158", "0" * 16)


def key(d):
    return d.key("string")


def value(d):
    """Sometimes around or above the 8 KB at which a string leaves its key's allocation."""
    if d.chance(0.1):
        return d.randbytes(d.one(8191, 8192, 8193, 20_000))
    return d.one("a", "1") if d.chance(0.3) else d.value()


def pairs(d):
    return d.many(lambda: [key(d), value(d)])


def condition(d):
    return d.one(
        [d.one("IFEQ", "IFNE"), d.one("a", "1", "")],
        [d.one("IFDEQ", "IFDNE"), d.choice(DIGESTS)],
    )


def fraction(d):
    return d.one(d.score(), d.integer(), "0.1", "-3.25e2", "1e18", "0x10", "1e-20")


family.add(["GET", "GETDEL", "STRLEN", "DIGEST", "INCR", "DECR"], key)
family.add(["SET", "SETNX", "GETSET", "APPEND"], lambda d: [key(d), value(d)], weight=2)
family.add("SETEX", lambda d: [key(d), d.seconds(), value(d)])
family.add("PSETEX", lambda d: [key(d), d.milliseconds(), value(d)])
family.add("GETEX", lambda d: [key(d), d.options(d.expiry(), "PERSIST", chance=0.5)], weight=2)
family.add("MGET", lambda d: d.keys("string", most=6))
family.add(["MSET", "MSETNX"], pairs)
family.add("DELEX", lambda d: [key(d), d.maybe(condition(d), chance=0.9)], weight=2)
family.add("SETRANGE", lambda d: [key(d), d.one(0, 1, 5, 50, 8190, 9000, 2**29), value(d)])
family.add(["GETRANGE", "SUBSTR"], lambda d: [key(d), d.index(), d.one(d.index(), d.integer())])
family.add(["INCRBY", "DECRBY"], lambda d: [key(d), d.integer()])
family.add("INCRBYFLOAT", lambda d: [key(d), fraction(d)])


@family.command("SET", weight=4)
def _(d):
    options = d.options("NX", "XX", "KEEPTTL", condition(d), condition(d), d.expiry(), chance=0.2)
    return [key(d), value(d), options]


# Not mangled: to GET with a malformed digest, Redis sends both the value and an error.
@family.command("SET", weight=2, mangle=False)
def _(d):
    return [key(d), value(d), "GET", d.options("NX", "XX", "KEEPTTL", condition(d), d.expiry())]


# Redis keeps such a key in DBSIZE until it notices that the time has passed.
@family.command("MSETEX", weight=2, then=lambda command: [["EXISTS", *command[1:]]])
def _(d):
    return [d.counted(pairs(d)), d.options("NX", "XX", "KEEPTTL", d.expiry())]


@family.command("INCREX", weight=5)
def _(d):
    by, number = d.one(("BYINT", d.integer), ("BYFLOAT", lambda: fraction(d)))
    bounds = ["LBOUND", number()], ["UBOUND", number()]
    options = d.options(*bounds, "SATURATE", d.expiry(), d.one("ENX", "PERSIST"), chance=0.35)
    return [d.key("counter"), d.maybe(by, number(), chance=0.8), options]


family.add("SET", lambda d: [d.key("counter"), d.integer()])
family.add("SET", lambda d: [d.key("text"), "".join(d.choices("abc", k=d.randint(0, 30)))])


@family.command("LCS", weight=2)
def _(d):
    options = d.options("LEN", "IDX", "WITHMATCHLEN", ["MINMATCHLEN", d.index()], chance=0.4)
    return [d.key("text"), d.key("text"), options]
