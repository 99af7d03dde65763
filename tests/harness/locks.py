"""Short forms for tests of LOCK.*."""

from harness.cluster import fields
from harness.resp import OK
from harness.waiting import wait_until

HOUR = 3_600_000


def describe(client, name):
    """LOCK.INFO as dicts, or None."""
    reply = client.must("LOCK.INFO", name)
    if reply is None:
        return None
    lock = fields(reply)
    return lock | {"holders": [fields(holder) for holder in lock["holders"]]}


def holders(client, name):
    lock = describe(client, name)
    return [holder["owner"].decode() for holder in lock["holders"]] if lock else []


def wait_in_line(server, name, owner, *options, client=None):
    """Returns a client whose LOCK.ACQUIRE has joined the line."""
    client = client or server.client()
    with server.client() as observer:
        before = describe(observer, name)["waiters"]
        client.send("LOCK.ACQUIRE", name, owner, HOUR, "WAIT", HOUR, *options)
        wait_until(lambda: describe(observer, name)["waiters"] > before)
    return client


def guarded_set(client, name, token, key):
    """Whether the write ran. It is sent without a look at what LOCK.GUARD answers."""
    commands = [("LOCK.GUARD", name, token), ("MULTI",), ("SET", key, token), ("EXEC",)]
    return client.pipeline(commands)[-1] == [OK]
