"""HOLDFAST STATUS, which a node answers while it loads or runs a script too."""

from harness.client import Client


def _fields(flat):
    texts = [each.decode() if isinstance(each, bytes) else each for each in flat]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def status(node):
    """Its fields by name, with `members` by address. Empty if the node does not answer."""
    try:
        with Client(node.port) as client:
            fields = _fields(client.must("HOLDFAST", "STATUS"))
    except ConnectionError:
        return {}
    return fields | {"members": {row["address"]: row for row in map(_fields, fields["members"])}}


def state_of(member, seen_by):
    """Such as "ready" or "loading"; None if it is not listed."""
    return status(seen_by).get("members", {}).get(member.address, {}).get("state")
