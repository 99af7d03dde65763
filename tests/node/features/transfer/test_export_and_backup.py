"""`holdfast export`, `backup` and `restore`."""

import contextlib
import itertools
import stat
import threading

from differential.peers import (
    DebianRedis,
    Redis88,
    assert_equal,
    contents,
    every_peer,
    fill,
    random_writes,
    saved,
    send,
)
from harness import Group, wait_until
from harness.cli import fails, succeeds
from harness.locks import HOUR
from harness.rdb import DEADLINE


@every_peer
def test_data_comes_from_a_peer_and_goes_back(start_server, make_server, server, peer):
    source = start_server(kind=peer)
    send(source, random_writes(source, "round trip"), 1500)
    fill(source)
    whole = peer is Redis88
    expected = contents(source, whole)
    succeeds("import", saved(source), node=server)
    assert_equal(contents(server.restart(), whole), expected)

    back = make_server(kind=peer)
    printed = succeeds("export", back.dir / "dump.rdb", "--for", peer.release, node=server)
    assert "Left out" not in printed
    assert_equal(contents(back.start(), whole), expected)


def test_export_names_what_redis_cannot_hold(server, client, make_server):
    redis = make_server(kind=DebianRedis)
    path = redis.dir / "dump.rdb"
    client.must("SET", "plain", "v")
    assert "for Redis 7.0 or later" in succeeds("export", path, node=server)
    earlier = path.read_bytes()

    client.must("HSETEX", "hash", "PXAT", DEADLINE, "FIELDS", 1, "field", "v")
    assert "for Redis 7.4 or later" in succeeds("export", redis.dir.parent / "new", node=server)
    client.must("BF.ADD", "filter", "x")
    client.must("LOCK.ACQUIRE", "lock", "owner", HOUR)
    client.must("XADD", "idempotent", "IDMP", "producer", "token", "*", "f", "v")
    client.pipeline([["XADD", "jobs", "1-1", "f", "v"], ["XGROUP", "CREATE", "jobs", "g", 0]])
    client.must("XREADGROUP", "GROUP", "g", "ann", "STREAMS", "jobs", ">")
    client.must("XNACK", "jobs", "g", "FAIL", "IDS", 1, "1-1")
    assert 'Bloom filters: 1 ("filter")' in fails("export", path, node=server)
    assert list(redis.dir.iterdir()) == [path]
    assert path.read_bytes() == earlier

    printed = succeeds("export", path, "--for", "redis-7.0", "--skip-unsupported", node=server)
    for name in "filter", "lock", "hash", "idempotent", "jobs":
        assert f'("{name}")' in printed
    keys = redis.start().client()("KEYS", "*")
    assert sorted(keys) == [b"hash", b"idempotent", b"jobs", b"plain"]


@contextlib.contextmanager
def transfers_among(accounts, server):
    """Keeps the sum of the accounts at 0, and the length of a list at the count of transfers."""
    done = threading.Event()

    def work(client):
        for n in itertools.count():
            a, b = accounts[n % len(accounts)], accounts[n * 7 % len(accounts)]
            moves = [["INCR", a], ["DECR", b], ["INCR", "count"], ["RPUSH", "history", bytes(500)]]
            client.pipeline([["MULTI"], *moves, ["EXEC"]])
            if done.is_set():
                return

    thread = threading.Thread(target=work, args=[server.client()])
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_both_are_of_one_moment_under_write_load(server, client, make_server, tmp_path):
    accounts = [f"account:{n}" for n in range(20_000)]
    client.must("MSET", *(word for account in accounts for word in (account, 0)), "count", 4000)
    client.must("RPUSH", "history", *[bytes(500)] * 4000)
    redis, restored = make_server(kind=DebianRedis), make_server()
    with transfers_among(accounts, server):
        wait_until(lambda: client("GET", "count") != b"4000")
        succeeds("export", redis.dir / "dump.rdb", node=server)
        succeeds("backup", tmp_path / "backup", node=server)
    succeeds("restore", tmp_path / "backup", "--dir", restored.dir)
    for copy in redis.start().client(), restored.start().client():
        assert sum(map(int, copy("MGET", *accounts))) == 0
        assert int(copy("GET", "count")) == copy("LLEN", "history") > 4000


def group_id(node):
    status = node.client().must("HOLDFAST", "STATUS")
    return status[status.index(b"group") + 1]


def test_a_backup_brings_up_a_new_group(group, make_server, tmp_path):
    old = group.primary()
    fill(old)
    client = old.client()
    client.must("BF.ADD", "filter", "x")
    client.must("LOCK.ACQUIRE", "held", "owner", HOUR)
    path = tmp_path / "backup"
    succeeds("backup", path, node=group.replicas()[0])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]
    expected = contents(old, whole_streams=True)
    later_token = client.must("LOCK.ACQUIRE", "later", "owner", HOUR)

    new = Group([make_server("--threads", 3) for _ in range(3)])
    first, *others = new.nodes
    succeeds("restore", path, "--dir", first.dir)
    new.start()
    for node in others:
        succeeds("member", "add", node.address, node=first)
    wait_until(lambda: succeeds("status", node=first).count("voter") == 3)
    assert group_id(first) != group_id(old)
    first.kill()
    assert_equal(contents(new.primary(), whole_streams=True), expected)
    client = new.primary().client()
    assert client("BF.EXISTS", "filter", "x") == 1
    assert client("LOCK.ACQUIRE", "held", "another", HOUR) > later_token
    assert "has data already" in fails("restore", path, "--dir", first.dir)


def test_tokens_that_were_ahead_of_the_clock_do_not_go_back(server, make_server, tmp_path):
    path, ahead = tmp_path / "backup", 2**60
    succeeds("backup", path, node=server)
    second, third = make_server(), make_server()
    succeeds("restore", path, "--dir", second.dir, "--min-token", ahead)
    client = second.start().client()
    succeeds("backup", path, node=second)
    last = max(client.must("LOCK.ACQUIRE", f"{{a}}{n}", "owner", HOUR) for n in range(5))
    assert last > ahead
    succeeds("restore", path, "--dir", third.dir)
    assert third.start().client()("LOCK.ACQUIRE", "{a}0", "owner", HOUR) > last


def test_a_snapshot_is_only_for_a_user_that_may_read_every_key(server, client, tmp_path):
    client.must("SET", "secret", "v")
    client.must("ACL", "SETUSER", "app", "on", ">pw", "+@all", "-acl", "-config", "~app:*")
    login = "--user", "app", "--password", "pw"
    for subcommand in "backup", "export":
        assert "NOPERM" in fails(subcommand, tmp_path / "copy", *login, node=server)
    assert not list(tmp_path.iterdir())
    client.must("ACL", "SETUSER", "app", "%R~*")
    assert "Wrote 1 key to" in succeeds("export", tmp_path / "copy", *login, node=server)


def test_a_damaged_backup_restores_nothing(server, client, tmp_path):
    path, folder = tmp_path / "backup", tmp_path / "restored"
    client.must("SET", "k", "a value")
    succeeds("backup", path, node=server)
    assert "sound backup" in succeeds("restore", path, "--check")
    good = path.read_bytes()
    for data, cause in [
        (good[:-1], "truncated"),
        (good[:-12], "truncated"),
        (good.replace(b"a value", b"a valve"), "fails its checksum"),
        (good + b"\n", "does not end where it should"),
        (good.replace(b"BACKUP 1", b"BACKUP 2"), "format that this release cannot read"),
        (b"REDIS0011", "not a backup"),
    ]:
        path.write_bytes(data)
        assert cause in fails("restore", path, "--dir", folder)
        assert not list(folder.iterdir())
    assert "not a regular file" in fails("backup", folder, node=server)
