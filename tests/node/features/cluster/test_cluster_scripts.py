"""Scripts and functions in Cluster mode, where each shard runs its own."""

import hashlib

import pytest

from harness import OK, is_error, slot_of, wait_until
from harness.cluster import ask
from harness.moves import Move

THREADS = 4
# One key on each shard.
KEYS = [next(k for n in range(99) if slot_of(k := f"k{n}") % THREADS == s) for s in range(THREADS)]


def library(answer):
    return f"""#!lua name=lib
        redis.register_function{{function_name='f', flags={{'no-writes'}},
                                 callback=function() return {answer} end}}"""


@pytest.fixture
def node(start_cluster):
    return start_cluster("--threads", THREADS, groups=1).nodes[0]


def test_a_script_has_the_slot_of_its_keys_and_no_other(start_cluster):
    client = start_cluster().nodes[0].client()

    def run(command, *keys):
        return client("EVAL", f"return redis.call({command})", len(keys), *keys)

    assert run("'incr', '{b}undeclared'", "b") == 1
    assert "do not hash to the same slot" in run("'incr', 'c'", "b").text
    assert "non local key" in run("'incr', 'a'", "b").text
    assert "don't hash to the same slot" in run("'mget', 'b', 'c'", "b").text
    assert "spans all slots" in run("'dbsize'", "b").text
    assert is_error(run("'ping'", "a"), "MOVED")
    assert is_error(run("'ping'", "b", "c"), "CROSSSLOT")
    # Without keys it has the whole group.
    assert run("'incr', 'c'") == 1
    assert run("'dbsize'") == 2
    assert "non local key" in run("'incr', 'a'").text
    assert "no-cluster" in client("EVAL", "#!lua flags=no-cluster\nreturn 1", 0).text


def test_a_script_leaves_the_other_shards_free(node):
    node.client().must("CONFIG", "SET", "busy-reply-threshold", 0)
    slow, client = node.client(), node.client()
    slow.send("EVAL", "redis.call('publish', 'started', 1) while true do end", 1, KEYS[0])
    wait_until(lambda: "cmdstat_publish" in client.info("commandstats"), "the script to start")
    for key in KEYS[1:]:
        assert client("EVAL", "return redis.call('exists', KEYS[1])", 1, key) == 0
    wait_until(lambda: client("SCRIPT", "KILL") == OK, "the kill")
    assert "killed by user" in slow.read().text


def test_every_shard_knows_the_node_s_scripts(node):
    client = node.client()
    sent = hashlib.sha1(b"return 1").hexdigest()
    assert client("EVAL", "return 1", 1, KEYS[0]) == 1
    loaded = client("SCRIPT", "LOAD", "return 2")
    assert client("SCRIPT", "EXISTS", sent, loaded) == [1, 1]
    for key in KEYS:
        assert [client("EVALSHA", sha, 1, key) for sha in (sent, loaded)] == [1, 2]
    assert client("SCRIPT", "FLUSH") == OK
    assert all(is_error(client("EVALSHA", sent, 1, key), "NOSCRIPT") for key in KEYS)


def test_every_shard_follows_the_functions(start_cluster):
    (group,) = start_cluster("--threads", THREADS, groups=1, size=3).groups
    primary, replica = group.primary(), group.replicas()[0]

    def answers(node):
        with node.client() as client:
            client("READONLY")
            return {client("FCALL_RO", "f", 1, key) for key in KEYS}

    for answer in (1, 2):
        assert ask(primary, "FUNCTION", "LOAD", "REPLACE", library(answer)) == b"lib"
        assert answers(primary) == {answer}
        wait_until(lambda a=answer: answers(replica) == {a}, "the replica to have it")
    replica.restart()
    wait_until(lambda: answers(replica) == {2}, "the replica to load it")
    assert ask(primary, "FUNCTION", "FLUSH") == OK
    assert {reply.text for reply in answers(primary)} == {"ERR Function not found"}


def test_functions_arrive_with_a_slot(start_cluster):
    cluster = start_cluster()
    source, target = cluster.nodes
    assert ask(source, "FUNCTION", "LOAD", library(1)) == b"lib"
    Move(*cluster.groups, "b").finish()
    assert ask(target, "FCALL", "f", 1, "b") == 1
    # The target keeps a library that it has.
    assert ask(target, "FUNCTION", "LOAD", "REPLACE", library(2)) == b"lib"
    Move(*cluster.groups, "c").finish()
    assert ask(target, "FCALL", "f", 1, "c") == 2
