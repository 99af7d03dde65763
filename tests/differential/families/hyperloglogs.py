"""The keyspace comparison reads these as strings, so it holds both forms to Redis's bytes."""

from differential import Family

family = Family()


def elements(d):
    return [d.randbytes(d.randrange(20)) for _ in range(d.one(0, 1, 1, 3, 10, 300))]


def forget_saved_count(command):
    """Redis writes the estimate of a single key into its string, and Holdfast does not."""
    return [["DEL", command[1]]] if len(command) == 2 else []


family.add("PFADD", lambda d: [d.key("sketch"), elements(d)], weight=6)
family.add("PFMERGE", lambda d: d.keys("sketch"))
family.add("PFCOUNT", lambda d: d.keys("sketch"), then=forget_saved_count, weight=2)
family.add("STRLEN", lambda d: d.key("sketch"))
