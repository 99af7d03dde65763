"""Work that spans shards is seen whole and in order: live, in snapshots, and after kill -9."""

import contextlib
import itertools
import threading

import pytest

from harness import NULL_ARRAY, OK, QUEUED, is_error, wait_until

# Enough for an MGET to be scattered even when its shards are idle.
KEYS = [f"key:{n}" for n in range(130)]


def mset(n):
    return [["MSET", *itertools.chain(*((key, n) for key in KEYS))]]


def transaction(n):
    return [["MULTI"], *(["SET", key, n] for key in KEYS), ["EXEC"]]


def pipeline(n):
    return [["SET", key, n] for key in KEYS]


def script(n):
    return [["EVAL", "for i = 2, #ARGV do redis.call('SET', ARGV[i], ARGV[1]) end", 0, n, *KEYS]]


def whole(values):
    return len(set(values)) == 1


def in_order(values):
    return values == sorted(values, reverse=True) and values[0] - values[-1] <= 1


def numbers(values):
    return [int(value or 0) for value in values]


class Writer(threading.Thread):
    """Writes 1, 2, 3... to every key until it is told to stop or loses its server."""

    def __init__(self, server, commands):
        super().__init__()
        self.client, self.commands = server.client(), commands
        self.acknowledged, self.errors, self.stopping = 0, [], False

    def run(self):
        with contextlib.suppress(ConnectionError):
            while not self.stopping:
                replies = self.client.pipeline(self.commands(self.acknowledged + 1))
                self.errors += [reply for reply in replies if is_error(reply)]
                self.acknowledged += 1

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.join()
        assert not self.errors


WAYS = [(mset, whole), (transaction, whole), (script, whole), (pipeline, in_order)]


def views(client):
    """The keys as a scatter and a loan each see them."""
    yield numbers(client("MGET", *KEYS))
    yield numbers(client.pipeline([["MULTI"], *(["GET", key] for key in KEYS), ["EXEC"]])[-1])


# With two shards, some parts of a scatter run on the connection's thread.
@pytest.mark.parametrize("threads", [2, 4])
@pytest.mark.parametrize(("commands", "holds"), WAYS)
def test_readers_never_see_part_of_a_write(start_server, commands, holds, threads):
    server = start_server("--appendfsync", "everysec", "--threads", threads)
    reader = server.client()
    with Writer(server, commands) as writer:
        while writer.acknowledged < 300 and writer.is_alive():
            for values in views(reader):
                assert holds(values)
    assert writer.acknowledged >= 300


def test_the_checks_fail_on_writes_that_are_not_atomic(client):
    client.must(*mset(1)[0])
    client.must("SET", KEYS[-1], 2)
    for values in views(client):
        assert not whole(values)
        assert not in_order(values)


def test_writers_of_the_same_keys_are_ordered_alike_on_every_shard(start_server):
    server = start_server("--appendonly", "no", "--save", "")
    reader = server.client()
    with (
        Writer(server, mset) as first,
        Writer(server, lambda n: mset(-n)),
        Writer(server, lambda n: transaction(n + 10**6)),
    ):
        while first.acknowledged < 300 and first.is_alive():
            assert all(whole(values) for values in views(reader))


@pytest.mark.parametrize("threads", [2, 5, 32])
def test_scatters_that_queue_up_keep_their_order_and_their_replies(start_server, threads):
    server = start_server("--threads", threads, "--appendonly", "no", "--save", "")
    clients = [server.client() for _ in range(100)]
    for number, client in enumerate(clients):
        # Short enough to be read at once, and so to be one batch.
        pairs = (f"INCR {key}\r\nINCRBY {number}:{key} {number}\r\n" for key in KEYS[:40])
        client.send_raw("".join(pairs).encode())
    places = []
    for number, client in enumerate(clients):
        replies = [client.read() for _ in range(80)]
        assert set(replies[1::2]) == {number}
        assert whole(replies[::2])
        places.append(replies[0])
    assert sorted(places) == list(range(1, 101))


@pytest.mark.parametrize(("commands", "holds"), WAYS)
def test_kill_9_keeps_what_was_acknowledged_and_tears_nothing(server, commands, holds):
    filler = [["SET", f"filler:{n}", "x" * 100] for n in range(5000)]
    server.client().pipeline(filler)
    for round_number, threads in enumerate([3, 1, 4]):
        control = server.client()
        control.must(*mset(0)[0])
        with Writer(server, commands) as writer:
            wait_until(lambda: writer.acknowledged > 10)
            # Killed with no snapshot, after one that the writes ran through, and during one.
            if round_number > 0:
                control.must("SAVE")
            if round_number > 1:
                control.must("BGSAVE")
            server.kill()
        client = server.restart("--threads", threads).client()
        values = numbers(client("MGET", *KEYS))
        assert holds(values)
        assert writer.acknowledged <= values[-1] <= writer.acknowledged + 1
        assert client("DBSIZE") == len(filler) + len(KEYS)


@pytest.mark.parametrize(("commands", "holds"), WAYS)
def test_a_snapshot_alone_is_one_moment(start_server, commands, holds):
    server = start_server("--appendonly", "no", "--save", "")
    control = server.client()
    control.pipeline([["SET", f"filler:{n}", "x" * 100] for n in range(20000)])
    with Writer(server, commands) as writer:
        before = wait_until(lambda: writer.acknowledged)
        control.must("SAVE")
        server.kill()
    values = numbers(server.restart().client()("MGET", *KEYS))
    assert holds(values)
    assert values[-1] >= before


def test_watched_transfers_between_shards_keep_the_total(start_server):
    server = start_server("--appendfsync", "everysec")
    accounts = KEYS[:4]
    server.client().must("MSET", *itertools.chain(*((key, 100) for key in accounts)))

    def transfer(client, offset):
        for n in range(offset, offset + 100):
            source, target = accounts[n % 4], accounts[(n + 1) % 4]
            _, (have, other) = client.pipeline(
                [["WATCH", source, target], ["MGET", source, target]]
            )
            moves = [["SET", source, int(have) - n], ["SET", target, int(other) + n]]
            client.pipeline([["MULTI"], *moves, ["EXEC"]])

    threads = [threading.Thread(target=transfer, args=(server.client(), n)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    balances = numbers(server.client()("MGET", *accounts))
    assert sum(balances) == 400
    assert balances != [100] * 4


@pytest.mark.parametrize(
    ("change", "aborts"),
    [
        (["SADD", "watched", "new"], True),
        (["SADD", "watched", "old"], False),
        (["DEL", "watched"], True),
        (["PEXPIRE", "watched", 100000], True),
        (["RENAME", "watched", "other"], True),
        (["FLUSHALL"], True),
        (["SWAPDB", 0, 1], True),
        (["SWAPDB", 2, 1], False),
        (["SET", "absent", 1], True),
        (["DEL", "absent"], False),
    ],
)
def test_exec_fails_exactly_when_a_watched_key_changed(server, client, change, aborts):
    client.must("SADD", "watched", "old")
    client.must("WATCH", "watched", "absent")
    server.client().must(*change)
    replies = client.pipeline([["MULTI"], ["SET", "elsewhere", 1], ["EXEC"]])
    assert replies == [OK, QUEUED, NULL_ARRAY if aborts else [OK]]
    assert client.pipeline([["MULTI"], ["EXEC"]]) == [OK, []]


def test_a_watched_key_that_expires_fails_exec(server, client):
    client.pipeline([["MULTI"], ["SET", "lease", 1], ["EXEC"], ["WATCH", "lease"]])
    other = server.client()
    other.must("PEXPIRE", "lease", 1)
    wait_until(lambda: other("EXISTS", "lease") == 0)
    assert client.pipeline([["MULTI"], ["PING"], ["EXEC"]])[-1] == NULL_ARRAY


def test_an_error_while_queueing_discards_the_transaction(client):
    replies = client.pipeline([["MULTI"], ["SET", "a", 1], ["SET", "b"], ["EXEC"], ["EXISTS", "a"]])
    assert is_error(replies[2], "ERR wrong number")
    assert is_error(replies[3], "EXECABORT")
    assert replies[4] == 0


def test_no_write_that_was_on_its_way_lands_after_a_pause_is_answered(start_server):
    server = start_server("--threads", 2, "--appendonly", "no", "--save", "")
    writer, *pausers = (server.client() for _ in range(3))
    for number in range(20):
        pauser = pausers[number % 2]
        # Both requests are there when the server next looks.
        server.pause()
        writer.send("MSET", *itertools.chain(*((key, number) for key in KEYS[:70])))
        pauser.send("CLIENT", "PAUSE", 600_000, "WRITE")
        pauser.send("GET", KEYS[0])
        server.resume()
        assert pauser.read() == OK
        assert pauser.read() == pauser("GET", KEYS[0])
        pauser.must("CLIENT", "UNPAUSE")
        assert writer.read() == OK
