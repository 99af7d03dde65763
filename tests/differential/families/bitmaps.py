from differential import Family

family = Family()

OPERATIONS = ("AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE")


def key(d):
    return d.key("string")


def offset(d):
    return d.one(d.randrange(20), d.randrange(300), d.randrange(65_500, 65_600))


def position(d):
    return d.one(d.index(), d.randint(-300, 300), d.integer())


def field(d):
    width = d.one(1, 4, 8, 13, 32, 63, 64)
    return [f"{d.one('i', 'u')}{width}", d.one(offset(d), f"#{d.randrange(5)}")]


def field_step(d):
    # Redis saturates the lowest 64-bit value upwards when it is set in a narrower field.
    return d.one(
        ["GET", field(d)],
        ["SET", field(d), max(d.integer(), -(2**62))],
        ["INCRBY", field(d), d.integer()],
        ["OVERFLOW", d.one("WRAP", "SAT", "FAIL")],
    )


@family.command("SET")
def _(d):
    size = d.one(0, 1, 9, 40, 9000)
    return [key(d), d.one(d.randbytes(size), b"\xff" * size, bytes(size))]


family.add("GETBIT", lambda d: [key(d), offset(d)])
family.add("SETBIT", lambda d: [key(d), offset(d), d.one(0, 1)], weight=2)
family.add("BITOP", lambda d: [d.choice(OPERATIONS), key(d), d.keys("string")], weight=3)
family.add("BITFIELD", lambda d: [key(d), d.many(lambda: field_step(d), 0)], weight=4, mangle=False)
family.add("BITFIELD", lambda d: [key(d), d.one(["GET", field(d)], ["INCRBY", field(d), 1])])
family.add("BITFIELD_RO", lambda d: [key(d), "GET", field(d), d.maybe(field_step(d))])


@family.command("BITCOUNT", weight=2)
def _(d):
    return [key(d), [position(d), position(d), d.one("BIT", "BYTE")][: d.one(0, 2, 3, 3)]]


@family.command("BITPOS", weight=2)
def _(d):
    return [key(d), d.one(0, 1), [position(d), position(d), d.one("BIT", "BYTE")][: d.randrange(4)]]
