"""Everything that a server holds, read through ordinary commands."""

from differential.family import Family, family_names, load_family
from differential.rules import same_deadline

DATABASES = 16

basic = Family()
basic.reader("string")(lambda client, key: client.must("GET", key))
basic.reader("list")(lambda client, key: client.must("LRANGE", key, 0, -1))
basic.reader("set")(lambda client, key: sorted(client.must("SMEMBERS", key)))
basic.reader("zset")(lambda client, key: client.must("ZRANGE", key, 0, -1, "WITHSCORES"))


@basic.reader("hash")
def _(client, key):
    flat = client.must("HGETALL", key)
    return sorted(zip(flat[::2], flat[1::2], strict=True))


def all_readers():
    return basic.readers + [r for name in family_names() for r in load_family(name).readers]


def read_keyspace(server, readers=None, databases=DATABASES):
    """Maps (database, key, aspect) to (value, the rule for comparing it with another server's)."""
    readers = readers or all_readers()
    contents = {}
    with server.client() as client:
        for database in range(databases):
            client.must("SELECT", database)
            keys = client.must("KEYS", "*")
            assert len(set(keys)) == len(keys) == (size := client.must("DBSIZE")), (len(keys), size)
            for key in keys:
                kind = client.must("TYPE", key).text
                contents[database, key, "expiry"] = client.must("PEXPIRETIME", key), same_deadline
                own = [reader for reader in readers if reader.type == kind]
                assert own, f"no family has a reader for the type {kind}"
                for number, reader in enumerate(own):
                    value = reader.read(client, key)
                    contents[database, key, f"{kind} {number}"] = value, reader.compare
    return contents


def keyspace_differences(ours, theirs, exactly=False):
    """Yields (place, our value, their value) where two results of read_keyspace() differ."""
    for place in sorted(ours.keys() | theirs.keys()):
        (a, rule), (b, _) = (side.get(place, ("absent", None)) for side in (ours, theirs))
        lenient = not exactly and place in ours and place in theirs
        if a != b and not (lenient and rule([b"PEXPIRETIME", place[1]], a, b)):
            yield place, a, b
