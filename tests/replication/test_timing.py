"""`failover-timeout`, and a group whose members are far apart.

HOLDFAST_STEADY_SECONDS and HOLDFAST_FAILOVERS make the runs longer; add -s to see the times.
"""

import asyncio
import contextlib
import os
import re
import threading
import time

import pytest

from harness import OK, Group, Server, is_error, wait_until
from harness.access import in_touch, setting
from harness.cli import holdfast, succeeds
from harness.group import try_ask
from harness.status import status
from harness.waiting import PATIENCE

STEADY_SECONDS = float(os.environ.get("HOLDFAST_STEADY_SECONDS", "3"))
FAILOVERS = int(os.environ.get("HOLDFAST_FAILOVERS", "1"))
PEER_PORT_OFFSET = 10_000
FAR_HOST = "127.0.0.2"
ONE_WAY_SECONDS = 0.08


class Delayed(asyncio.Protocol):
    """One end of a relayed connection. What it receives reaches the other end later."""

    def __init__(self, port=None, other=None):
        self.port, self.other, self.queue = port, other, asyncio.Queue()

    def connection_made(self, transport):
        self.transport = transport
        self.task = asyncio.ensure_future(self.relay())

    def data_received(self, data):
        self.queue.put_nowait((time.monotonic() + ONE_WAY_SECONDS, data))

    def connection_lost(self, _):
        self.data_received(b"")

    async def relay(self):
        with contextlib.suppress(OSError), contextlib.closing(self.transport):
            if self.other is None:
                # TCP's own handshake.
                await asyncio.sleep(2 * ONE_WAY_SECONDS)
                self.other, _ = await asyncio.get_running_loop().create_connection(
                    lambda: Delayed(other=self.transport), "127.0.0.1", self.port
                )
            with contextlib.closing(self.other):
                while True:
                    due, data = await self.queue.get()
                    await asyncio.sleep(due - time.monotonic())
                    if not data or self.other.is_closing():
                        return
                    self.other.write(data)


@pytest.fixture
def distant(make_server):
    """Members that reach each other only through relays, 80 ms each way."""
    nodes = [make_server("--threads", 1, "--failover-timeout", 1000) for _ in range(3)]
    done, listening = threading.Event(), threading.Event()

    async def relay():
        async with contextlib.AsyncExitStack() as servers:
            for port in (node.port + PEER_PORT_OFFSET for node in nodes):
                await servers.enter_async_context(
                    await asyncio.get_running_loop().create_server(
                        lambda port=port: Delayed(port), FAR_HOST, port
                    )
                )
            listening.set()
            await asyncio.to_thread(done.wait)

    thread = threading.Thread(target=asyncio.run, args=[relay()], daemon=True)
    thread.start()
    wait_until(listening.is_set)
    for node in nodes:
        node.address = f"{FAR_HOST}:{node.port}"
        node.flags += ["--announce", node.address]
    try:
        yield Group(nodes).start()
    finally:
        for node in nodes:
            if node.process is not None:
                node.kill()
        done.set()


def seconds_to_replace(group, lose):
    """From the loss of the primary until another node has acknowledged a write."""
    primary, others = group.primary(), [in_touch(node) for node in group.replicas()]
    assert primary.client()("INCR", "failovers") > 0

    began = time.monotonic()
    lose(primary)
    while not any(try_ask(node, "SET", "k", "v") == OK for node in others):
        assert time.monotonic() - began < PATIENCE, "no new primary"
        time.sleep(0.005)
    return time.monotonic() - began


def summary(name, times):
    times = sorted(times)
    return f"{len(times)} {name}: median {times[len(times) // 2]:.4f} s, worst {times[-1]:.4f} s"


@pytest.mark.parametrize("loss", ["kill", "pause"])
def test_a_lost_primary_is_replaced_and_no_write_is_lost(group, loss):
    outages = []
    for _ in range(FAILOVERS):
        primary = group.primary()
        outages.append(seconds_to_replace(group, getattr(Server, loss)))
        in_touch(primary.restart())
        # Until the promise that it made at its start has run out.
        time.sleep(0.3)
    assert group.primary().client()("GET", "failovers") == b"%d" % FAILOVERS
    print(summary(f"failovers after a {loss}", outages))


@pytest.mark.skipif("HOLDFAST_STEADY_SECONDS" not in os.environ, reason="it needs a long run")
def test_writes_and_snapshots_cause_no_election(group):
    def write(client, first):
        return client.pipeline([["SET", first + at, "v" * 100] for at in range(50)])

    client = group.primary().client()
    for first in range(0, 20_000, 50):
        write(client, first)
    term, began, rounds = status(group.primary())["term"], time.monotonic(), 0
    while time.monotonic() - began < STEADY_SECONDS:
        try:
            write(client, rounds * 50 % 20_000)
            if rounds % 20 == 0:
                for node in group.nodes:
                    with node.client() as each:
                        each("BGSAVE")
        except ConnectionError:
            client = group.primary().client()
        rounds += 1
        time.sleep(0.1)
    logs = "".join(node.log() for node in group.nodes)
    print(f"{50 * rounds} writes, {logs.count('Stored a snapshot')} snapshots")
    print(*re.findall(".*(?:Asking for votes:|Stepping down).*", logs), sep="\n")
    assert status(group.primary())["term"] == term


def test_members_wait_for_as_long_as_their_primary_asks(group):
    primary = group.primary()
    assert primary.client()("CONFIG", "SET", "failover-timeout", 5000) == OK
    assert [setting(in_touch(node), "failover-timeout") for node in group.nodes] == ["5000"] * 3
    hasty = group.replicas()[0]
    in_touch(hasty.restart("--failover-timeout", 200))
    term = status(primary)["term"]
    primary.pause()
    time.sleep(1.2)
    primary.resume()
    assert primary.client()("SET", "k", "v") == OK
    assert status(primary)["term"] == term
    assert "Asking for votes: the primary" not in hasty.log()

    for printed in succeeds("status", node=primary), holdfast("doctor", node=primary).stdout:
        assert "failover-timeout" in printed and f'"200" on {hasty.address}' in printed


def test_members_that_differ_lose_no_write_and_serve_no_stale_read(make_server):
    flags = [("--threads", 1, "--failover-timeout", ms) for ms in (200, 400, 1200)]
    group = Group([make_server(*each) for each in flags]).start()
    for node in group.nodes:
        if group.primary() is not node:
            succeeds("failover", in_touch(node).address, node=node)
        reader = in_touch(node).client()
        reader.must("SET", "k", "stale")
        seconds_to_replace(group, lambda primary: primary.pause())
        reader.send("GET", "k")
        node.resume()
        with contextlib.suppress(ConnectionError):
            assert reader.read() != b"stale"
    assert group.primary().client()("GET", "failovers") == b"3"


@pytest.mark.parametrize("ms", [0, 199, 5001])
def test_a_timeout_out_of_range_is_refused(client, ms):
    assert is_error(client("CONFIG", "SET", "failover-timeout", ms))


def test_three_distant_sites_are_steady_and_survive_the_loss_of_one(distant):
    primary = distant.primary()
    client = primary.client()
    assert client.pipeline([["SET", "k", "v"], ["WAIT", 2, 0]]) == [OK, 2]
    term, writes, reads = status(primary)["term"], [], []
    while sum(writes) < STEADY_SECONDS:
        for command, times in ("INCR", writes), ("GET", reads):
            began = time.monotonic()
            client.must(command, "count")
            times.append(time.monotonic() - began)
    assert min(writes) >= 2 * ONE_WAY_SECONDS
    assert [status(node)["term"] for node in distant.nodes] == [term] * 3

    outage = seconds_to_replace(distant, lambda lost: lost.pause())
    primary.kill()
    successor = distant.primary()
    assert successor.client()("GET", "count") == b"%d" % len(writes)
    in_touch(primary.start())
    assert successor.client()("FAILOVER", "TO", FAR_HOST, primary.port) == OK
    wait_until(lambda: distant.primary() is primary)
    print(summary("writes", writes), summary("reads", reads), sep="\n")
    print(f"the loss of the primary's site: {outage:.2f} s")
