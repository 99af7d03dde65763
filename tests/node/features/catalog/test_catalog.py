"""COMMAND, and the command reference."""

import re
import subprocess

from harness import BUILD_DIR, ROOT, Status


def rows(client):
    found = {}
    for command in client("COMMAND"):
        for name, arity, flags, first, last, step, categories, *_ in [command, *command[9]]:
            routed_by = {Status(f) for f in ("write", "readonly", "denyoom", "blocking", "admin")}
            found[name] = (arity, first, last, step, routed_by & set(flags), set(categories))
    return found


def test_arities_keys_and_categories_are_those_of_redis(client, redis_server):
    ours, theirs = rows(client), rows(redis_server.client())
    # Sharded channels count as keys only in a cluster, and subscriptions are not data.
    same = {name for name in ours.keys() & theirs.keys() if not re.search(b"subscribe|spub", name)}
    assert len(same) > 300
    assert {name: (ours[name], theirs[name]) for name in same if ours[name] != theirs[name]} == {}


def test_the_command_reference_is_current():
    made = subprocess.check_output([BUILD_DIR / "holdfast-server", "--commands-doc"], text=True)
    assert (ROOT / "docs/commands.md").read_text() == made
