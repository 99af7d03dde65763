"""Compared with Redis only if it has RedisBloom. The restart test always runs these."""

from differential import Family, any_reply

family = Family()


def key(d):
    """Never of another type: RedisBloom's errors for those vary with its version."""
    return f"bloom:{d.randrange(4)}"


def items(d):
    return d.many(d.member, 1, d.one(3, 3, 300))


# False positives depend on the hashing, so the answers cannot be compared, only the errors.
loosely = {"compare": any_reply, "mangle": False}

family.add("DEL", key, weight=0.3, **loosely)
family.add("BF.RESERVE", lambda d: [key(d), d.one(0.1, 1e-6), d.one(1, 20, 10**5)], **loosely)
family.add(["BF.ADD", "BF.EXISTS"], lambda d: [key(d), d.value()], **loosely)
family.add(["BF.MADD", "BF.MEXISTS"], lambda d: [key(d), items(d)], **loosely)
family.add("BF.INSERT", lambda d: [key(d), "EXPANSION", d.one(1, 3), "ITEMS", items(d)], **loosely)


@family.reader("MBbloom--", compare=any_reply)
def _(client, key):
    chunks = [client.must("BF.SCANDUMP", key, 0)]
    while chunks[-1][0] != 0:
        chunks.append(client.must("BF.SCANDUMP", key, chunks[-1][0]))
    return chunks
