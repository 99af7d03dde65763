"""The end of `holdfast import --from`, on sources with replicas, Sentinels or a cluster."""

import contextlib
import itertools
import re
import threading

import pytest

from differential.peers import (
    AT_ONCE,
    FOLLOWING,
    DebianRedis,
    Redis88,
    assert_equal,
    contents,
    refuse_writes,
    url,
)
from harness import OK, is_error, wait_until
from harness.cli import fails
from harness.client import Client

SAFE = "Safe to cut over"
STEP = re.compile(r"^ +redis-cli -h (\S+) -p (\d+) (.*)$", re.MULTILINE)
MOVER = "ACL", "SETUSER", "mover", "on", ">secret", "+psync", "+replconf", "+info"


class Sentinel(Redis88):
    base_flags = ("--sentinel",)

    @property
    def password(self):
        found = re.search(r'^requirepass "?(\w+)', self.config.read_text(), re.MULTILINE)
        return found and found[1]


class Writers:
    """Keep writing to every node, and note what was acknowledged."""

    def __init__(self, nodes):
        self.acknowledged = []
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._write, args=[node]) for node in nodes]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self):
        enough = len(self.acknowledged) + 30
        wait_until(lambda: len(self.acknowledged) >= enough, "writes")

    def _write(self, node):
        while not self._stop.is_set():
            with contextlib.suppress(OSError), Client(node.port, timeout=0.5) as client:
                while not self._stop.wait(0.005):
                    key = f"key:{next(self._numbers)}"
                    if client("INCR", key) == 1:
                        self.acknowledged.append(key)
            self._stop.wait(0.05)


def replication(node):
    with node.client() as client:
        return client.info("replication")


def wait_for_link(replica):
    wait_until(lambda: replication(replica).get("master_link_status") == "up", "a replica's link")


def take_the_printed_steps(running):
    """Those that were printed last."""
    running.wait_for("To cut over:")
    steps = STEP.findall(running.output().rpartition("To cut over:")[2])
    for host, port, command in steps:
        with Client((host, int(port))) as client:
            assert client(*command.split()) == OK
    return {int(port) for _, port, _ in steps}


def assert_has_each_once(server, keys):
    assert set(server.client().pipeline(["GET", key] for key in keys)) == {b"1"}


@pytest.fixture
def start_pair(start_server):
    def start(kind=Redis88):
        primary = start_server(*AT_ONCE, kind=kind)
        replica = start_server(*AT_ONCE, "--replicaof", "127.0.0.1", primary.port, kind=kind)
        wait_for_link(replica)
        wait_until(lambda: "online" in replication(primary)["slave0"])
        return primary, replica

    return start


@pytest.fixture
def watch(start_server, tmp_path):
    def start(primary, count=1, down_after=30_000, more=""):
        sentinels = []
        for number in range(count):
            config = tmp_path / f"sentinel-{number}.conf"
            config.write_text(
                f"sentinel monitor main 127.0.0.1 {primary.port} {count // 2 + 1}\n"
                f"sentinel down-after-milliseconds main {down_after}\n{more}"
            )
            sentinels.append(start_server(kind=Sentinel, config=config))
        client = primary.client()
        wait_until(lambda: client("PUBSUB", "NUMSUB", "__sentinel__:hello")[1] == count)
        return sentinels

    return start


@pytest.fixture
def redis_cluster(start_server):
    """Three primaries, and a replica of the first."""
    flags = *AT_ONCE, "--cluster-enabled", "yes", "--cluster-node-timeout", 1500
    nodes = [start_server(*flags, kind=Redis88) for _ in range(4)]
    clients = [node.client() for node in nodes]
    for epoch, slots in enumerate([(0, 5999), (6000, 10999), (11000, 16383)]):
        clients[epoch].must("CLUSTER", "SET-CONFIG-EPOCH", epoch + 1)
        clients[epoch].must("CLUSTER", "ADDSLOTSRANGE", *slots)
    for client, node in itertools.product(clients, nodes):
        client.must("CLUSTER", "MEET", "127.0.0.1", node.port)
    first = clients[0]("CLUSTER", "MYID")
    wait_until(lambda: clients[3]("CLUSTER", "REPLICATE", first) == OK)
    for client in clients:
        wait_until(lambda client=client: b"cluster_state:ok" in client("CLUSTER", "INFO"))
        wait_until(lambda client=client: client("CLUSTER", "REPLICAS", first) != [])
    wait_for_link(nodes[3])
    return nodes


def test_the_printed_steps_hold_under_sentinel_even_if_it_then_fails_over(
    start_pair, watch, server, in_background
):
    primary, replica = start_pair()
    sentinels = watch(primary, count=3)
    with Writers([primary, replica]) as writers:
        unlike_sentinels = f"redis://localhost:{primary.port}"
        running = in_background("import", "--from", unlike_sentinels, node=server)
        running.wait_for("Sentinel watches the source")
        writers.wait_for_more()
        assert SAFE not in running.output()
        assert take_the_printed_steps(running) == {primary.port, replica.port}
        running.wait_for(SAFE)
        assert "Sentinel names" not in running.output()
        assert not any("+sdown master" in sentinel.log() for sentinel in sentinels)

        sentinels[0].client().must("SENTINEL", "FAILOVER", "main")
        running.wait_for(f"The source's primary is now {replica.address}")
        running.wait_for(SAFE, times=2)
        running.interrupt()
        assert is_error(replica.client()("SET", "k", "v"), "NOREPLICAS")
    assert_has_each_once(server, writers.acknowledged)
    assert_equal(contents(server), contents(replica))


def test_a_pause_that_makes_sentinel_fail_over_is_never_called_safe(
    start_pair, watch, server, in_background
):
    primary, replica = start_pair()
    watch(primary, down_after=2000)
    with Writers([primary, replica]) as writers:
        running = in_background("import", "--from", url(primary), "--until-safe", node=server)
        running.wait_for(FOLLOWING)
        writers.wait_for_more()
        primary.client().must("CLIENT", "PAUSE", 600_000, "WRITE")
        running.wait_for(f"The source's primary is now {replica.address}")
        writers.wait_for_more()
        assert SAFE not in running.output()
        running.wait_for("To cut over:", times=2)
        assert take_the_printed_steps(running) == {replica.port}
        assert SAFE in running.wait_exit()
    primary.kill()
    assert_has_each_once(server, writers.acknowledged)
    assert_equal(contents(server), contents(replica))


def test_a_user_that_may_not_ask_about_sentinel_is_not_misled_by_a_pause(
    start_server, watch, server, in_background
):
    source = start_server(*AT_ONCE, kind=Redis88)
    admin = source.client()
    admin.pipeline([MOVER, ["SET", "k", "v"]])
    (sentinel,) = watch(source)
    assert "is a Sentinel" in fails("import", "--from", url(sentinel), node=server)
    admin.must("CLIENT", "PAUSE", 600_000, "WRITE")
    words = "--from", f"redis://mover:secret@{source.address}", "--until-safe", "--writers-stopped"
    running = in_background("import", *words, node=server)
    running.wait_for("a Sentinel may be watching")
    assert SAFE not in running.output()
    admin.must("CLIENT", "UNPAUSE")
    assert "Sentinel watches the source" in running.wait_exit()
    assert_equal(contents(server), contents(source))


@pytest.mark.parametrize("password", [None, "s3cret"])
def test_a_minority_of_sentinels_does_not_vouch_for_the_source(
    start_server, watch, server, in_background, password
):
    source = start_server(*AT_ONCE, kind=Redis88)
    first, second = watch(source, count=2, more=f"requirepass {password}" if password else "")
    asker = first.client()
    wait_until(lambda: asker("SENTINEL", "SENTINELS", "main"))
    second.kill()
    refuse_writes(source)
    words = "import", "--from", url(source), "--until-safe"
    running = in_background(*words, node=server)
    if password:
        running.wait_for("HOLDFAST_SENTINEL_AUTH")
        assert SAFE not in running.output() and "NOAUTH" in running.output()
        running.close()
        env = {"HOLDFAST_SENTINEL_AUTH": password}
        running = in_background(*words, "--sentinel", url(first), node=server, env=env)
    running.wait_for("too few to speak for all: 1 of 2")
    assert SAFE not in running.output()
    second.start()
    assert SAFE in running.wait_exit()


def test_a_source_that_no_sentinel_reaches_is_not_safe_if_one_was_named(
    start_server, server, in_background
):
    source, other = start_server(*AT_ONCE, kind=Redis88), start_server(kind=Redis88)
    refuse_writes(source)
    words = "--from", url(source), "--sentinel", url(other), "--until-safe"
    running = in_background("import", *words, node=server)
    running.wait_for("no Sentinel has been heard")
    assert SAFE not in running.output()


@pytest.mark.parametrize("wanted", [0, 1, 2], ids=lambda count: f"min-replicas-{count}")
def test_an_idle_source_is_not_safe_while_it_may_take_writes(
    start_server, server, in_background, wanted
):
    source = start_server(*AT_ONCE, "--min-replicas-to-write", wanted, kind=DebianRedis)
    running = in_background("import", "--from", url(source), "--until-safe", node=server)
    running.wait_for("the source still takes writes")
    printed = running.interrupt(code=1)
    assert SAFE not in printed and "cannot tell whether the target has every write" in printed


def test_a_user_that_cannot_see_the_refusal_is_told_what_it_needs(
    start_server, server, in_background
):
    source = start_server(*AT_ONCE, kind=DebianRedis)
    source.client().must(*MOVER)
    words = "--from", f"redis://mover:secret@{source.address}", "--until-safe"
    running = in_background("import", *words, node=server)
    take_the_printed_steps(running)
    running.wait_for("Give its user +config|get")
    assert SAFE not in running.output()
    source.client().must("ACL", "SETUSER", "mover", "+config|get")
    assert SAFE in running.wait_exit()


@pytest.mark.parametrize("existing", ["refuse", "replace"])
def test_writes_that_the_new_primary_never_had_are_taken_back(
    start_pair, server, in_background, existing
):
    old, new = start_pair(DebianRedis)
    writer, reader = old.client(), server.client()
    writer.pipeline([["MSET", "changed", 1, "deleted", 1, "moved", 1], ["WAIT", 1, 0]])
    if existing == "replace":
        reader.must("SET", "ours", "v")
    running = in_background("import", "--from", url(old), "--existing", existing, node=server)
    running.wait_for("To cut over:")
    new.client().must("REPLICAOF", "NO", "ONE")
    writer.pipeline([["INCR", "changed"], ["DEL", "deleted"], ["MOVE", "moved", 2]])
    writer.pipeline([["COPY", "changed", "copy", "DB", 3], ["SET", "lost", 1]])
    new.client().must("SET", "new", 1)
    wait_until(lambda: reader("GET", "lost"))
    seen = len(running.output())
    running.wait_for(f"both {old.address} and {new.address} are primaries")
    assert SAFE not in running.output()[seen:]

    old.kill()
    running.wait_for(FOLLOWING, times=2)
    running.finish()
    assert reader("DEL", "ours") == (existing == "replace")
    assert_equal(contents(server), contents(new))


def test_a_source_that_is_or_becomes_a_replica_leads_to_its_primary(
    start_pair, server, in_background
):
    primary, replica = start_pair(DebianRedis)
    writer = primary.client()
    writer.pipeline([["SELECT", 5], ["SET", "before", 1], ["WAIT", 1, 0]])
    running = in_background("import", "--from", url(replica), node=server)
    running.wait_for("has resumed where it was")
    assert f"The source's primary is now {primary.address}" in running.output()
    writer.must("SET", "between", 1)

    writer.must("FAILOVER", "TO", "127.0.0.1", replica.port)
    running.wait_for(f"The source's primary is now {replica.address}")
    replica.client().must("SET", "after", 1)
    running.finish()
    assert_equal(contents(server), contents(replica))
    assert writer.info("stats")["sync_full"] == "1", "the replica was to send the snapshot"


def test_a_new_primary_is_not_called_idle_before_its_writers_can_find_it(
    start_pair, server, in_background
):
    old, new = start_pair(DebianRedis)
    with Writers([old]):
        running = in_background("import", "--from", url(old), "--until-safe", node=server)
        running.wait_for("To cut over:")
        old.kill()
    new.client().must("REPLICAOF", "NO", "ONE")
    running.wait_for("To cut over:", times=2)
    wait_until(lambda: "still takes writes" in running.output().rpartition("To cut over:")[2])
    assert SAFE not in running.output()
    new.client().must("SET", "late", 1)
    take_the_printed_steps(running)
    assert SAFE in running.wait_exit()
    assert_equal(contents(server), contents(new))


def test_a_replica_does_not_vouch_for_a_primary_that_is_out_of_reach(
    start_pair, server, in_background
):
    primary, replica = start_pair(DebianRedis)
    replica.client().must(*MOVER)
    words = "--from", f"redis://mover:secret@{replica.address}", "--until-safe"
    running = in_background("import", *words, node=server)
    running.wait_for(FOLLOWING)
    printed = running.interrupt(code=1)
    assert f"its primary does not answer: {primary.address}: WRONGPASS" in printed


def test_a_stop_amid_writes_is_a_failure(start_server, server, in_background):
    source = start_server(*AT_ONCE, kind=DebianRedis)
    with Writers([source]):
        running = in_background("import", "--from", url(source), node=server)
        running.wait_for(FOLLOWING)
        assert "still being written to" in running.interrupt(code=1)


def test_the_printed_steps_hold_in_a_cluster_that_loses_a_primary(
    redis_cluster, server, in_background
):
    *primaries, replica = redis_cluster
    assert "one node of a cluster" in fails("import", "--from", url(replica), node=server)
    with Writers(redis_cluster) as writers:
        words = "--existing", "replace"
        imports = [
            in_background("import", "--from", url(p), *words, node=server) for p in primaries
        ]
        for running in imports:
            running.wait_for("one shard of a Redis Cluster")

        # The replica cannot connect again, so it never gets the first primary's last writes.
        replica.client().must("CONFIG", "SET", "masterauth", "wrong")
        doomed, reader = primaries[0].client(), server.client()
        doomed.must("CLIENT", "KILL", "TYPE", "replica")
        doomed.must("SET", "{b}lost", 1)
        wait_until(lambda: reader("GET", "{b}lost"))
        primaries[0].kill()
        writers.acknowledged.clear()
        imports[0].wait_for(f"The source's primary is now {replica.address}")
        imports[0].wait_for("To cut over:", times=2)
        writers.acknowledged.clear()
        writers.wait_for_more()

        for running in imports:
            take_the_printed_steps(running)
        for running in imports:
            wait_until(lambda r=running: SAFE in r.output().rpartition("no longer safe")[2])
        for running in imports:
            running.process.terminate()
        for running in imports:
            running.wait_exit()
    assert reader("GET", "{b}lost") is None
    assert_has_each_once(server, writers.acknowledged)
    theirs = {}
    for node in replica, *primaries[1:]:
        theirs |= contents(node, databases=1)
    assert_equal(contents(server), theirs)


def test_resharding_ends_the_import(start_server, server, in_background):
    source = start_server(*AT_ONCE, "--cluster-enabled", "yes", kind=Redis88)
    admin = source.client()
    admin.must("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    running = in_background("import", "--from", url(source), "--existing", "replace", node=server)
    running.wait_for("To cut over:")
    admin.must("CLUSTER", "DELSLOTS", 7)
    assert "is moving slots" in running.wait_exit(code=1)
