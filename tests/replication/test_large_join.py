"""A member and a read replica join a primary under write load, and end up with its data.

HOLDFAST_JOIN_KEYS=5000000 runs it at full size; add -s to see the times.
"""

import contextlib
import os
import random
import threading
import time

from harness import OK, is_error, wait_until

KEYS = int(os.environ.get("HOLDFAST_JOIN_KEYS", "50000"))
STEP = 10_000
TIMEOUT = 60 + KEYS / 5000

FILL = """
for i = tonumber(ARGV[1]), ARGV[1] + ARGV[2] - 1 do
  redis.call('SET', 'key:' .. i, redis.sha1hex(i) .. string.rep('v', 24))
end"""
DIGEST = """
local values = {}
for i = tonumber(ARGV[1]), ARGV[1] + ARGV[2] - 1 do
  values[#values + 1] = redis.call('GET', 'key:' .. i) or '-'
end
return redis.sha1hex(table.concat(values, ' '))"""


def digest(node):
    client = node.client()
    parts = [client.must("EVAL_RO", DIGEST, 0, first, STEP) for first in range(0, KEYS, STEP)]
    return client.must("DBSIZE"), parts


class Load(threading.Thread):
    """Appends and deletions, of which one that is missed or repeated leaves a trace."""

    def __init__(self, node):
        super().__init__()
        self.node, self.stop = node, threading.Event()
        self.writes, self.longest = 0, 0.0
        self.start()

    def run(self):
        draw = random.Random(1)
        while not self.stop.is_set():
            with contextlib.suppress(OSError), self.node.client() as client:
                while not self.stop.is_set():
                    keys = [f"key:{draw.randrange(KEYS)}" for _ in range(200)]
                    batch = [["APPEND", key, "+"] for key in keys[1:]] + [["DEL", keys[0]]]
                    began = time.monotonic()
                    self.writes += sum(not is_error(reply) for reply in client.pipeline(batch))
                    self.longest = max(self.longest, time.monotonic() - began)


def test_nodes_that_join_under_load_converge(start_server, make_server):
    primary = start_server("--threads", 2)
    client = primary.client()
    for first in range(0, KEYS, STEP):
        client.must("EVAL", FILL, 0, first, STEP)
    client.must("SAVE")

    member = make_server("--threads", 3, "--replica-priority", 0)
    member.flags += ["--peers", f"{primary.address},{member.address}"]
    load, began = Load(primary), time.monotonic()
    try:
        assert client("HOLDFAST", "ADD-MEMBER", member.start().address) == OK
        reader = start_server("--threads", 1, "--replicaof", f"127.0.0.1 {primary.port}")
        for node in (member, reader):
            watcher = node.client()
            wait_until(
                lambda w=watcher: w.info("replication")["master_link_status"] == "up",
                "the link",
                TIMEOUT,
            )
        joined = time.monotonic() - began
        wait_until(lambda: member.client().info("replication")["holdfast_voter"] == "1")
    finally:
        load.stop.set()
        load.join()
    print(f"joined in {joined:.1f} s; {load.writes} writes, longest wait {load.longest:.3f} s")

    assert load.writes > 0
    wait_until(lambda: primary.client()("SET", "last", 1) == OK)
    for node in (member, reader):
        wait_until(lambda n=node: n.client()("GET", "last") == b"1", "the last write", TIMEOUT)
    assert digest(primary) == digest(member) == digest(reader)
