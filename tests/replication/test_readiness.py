"""The member that can serve at once is the one that leads."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import OK, Group, Server, is_error, wait_until
from harness.access import in_touch
from harness.cli import succeeds
from harness.http import metrics
from harness.status import state_of, status


class Switched(Server):
    """With the switches of disk_switches.c."""

    def switch(self, name, on=True):
        file = self.dir.parent / name
        file.touch() if on else file.unlink(missing_ok=True)

    def start_loading(self):
        """Restarts it, and it goes on loading until `finish_loading`."""
        if self.process is not None:
            self.kill()
        self.switch("hold")
        self.start(wait=False)
        wait_until(lambda: status(self))

    def finish_loading(self):
        self.switch("hold", on=False)
        self.wait_ready()

    def close(self):
        self.switch("hold", on=False)
        super().close()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("preload") / "disk_switches.so"
    source = Path(__file__).with_name("disk_switches.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source], check=True)
    return built


@pytest.fixture
def group(make_server, library):
    nodes = [make_server("--threads", 2, kind=Switched) for _ in range(3)]
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    for node in nodes:
        node.env = {
            "LD_PRELOAD": str(library),
            "ASAN_OPTIONS": asan,
            "DISK_SWITCHES": str(node.dir.parent),
        }
    made = Group(nodes).start()
    client = made.primary().client()
    client.must("SET", "k", "old")
    # So that each has something to load.
    for node in nodes:
        wait_until(lambda node=node: in_touch(node).client()("GET", "k") == b"old")
        node.client().must("SAVE")
    return made


@pytest.fixture
def members(group):
    """The primary, the member that priority alone would choose next, and the third."""
    primary, (favourite, other) = group.primary(), group.replicas()
    favourite.flags += ["--replica-priority", 1]
    favourite.client().must("CONFIG", "SET", "replica-priority", 1)
    wait_until(lambda: status(primary)["members"][favourite.address]["priority"] == 1)
    return primary, favourite, other


def await_state(member, state, *seen_by):
    for node in seen_by:
        wait_until(lambda node=node: state_of(member, node) == state, f"the state {state}")


def await_primary(node):
    wait_until(lambda: status(node).get("role") == "primary", f"{node.address} to lead")


def test_a_loading_member_knows_the_primary_takes_entries_and_votes(members):
    primary, loading, other = members
    loading.start_loading()
    await_state(loading, "loading", primary, loading, other)
    wait_until(lambda: status(loading)["primary"] == primary.address)
    assert f"{loading.address} is loading its data" in succeeds("status", node=primary)
    client = primary.client()
    assert client.pipeline([["SET", "k", "new"], ["WAIT", 2, 0]]) == [OK, 2]

    primary.kill()
    await_primary(other)
    assert other.client()("APPEND", "k", "er") == 5
    wait_until(lambda: status(loading)["primary"] == other.address)
    assert is_error(loading.client()("GET", "k"), "LOADING")
    loading.finish_loading()
    assert in_touch(loading).client()("GET", "k") == b"newer"
    await_state(loading, "ready", other)


def test_a_loading_member_that_alone_has_the_newest_log_passes_it_on(members):
    primary, loading, other = members
    other.kill()
    assert primary.client()("SET", "k", "new") == OK
    primary.kill()
    loading.start_loading()
    other.start()
    await_primary(other)
    assert other.client()("GET", "k") == b"new"
    assert state_of(loading, loading) == "loading"


def test_after_a_restart_of_all_the_first_to_load_serves(group):
    for node in group.nodes:
        node.kill()
    for node in group.nodes:
        node.start_loading()
    wait_until(lambda: [status(node)["role"] for node in group.nodes].count("replica") == 2)
    first = next(node for node in group.nodes if status(node)["role"] == "replica")
    first.finish_loading()
    await_primary(first)
    assert first.client()("APPEND", "k", "er") == 5


def test_a_handover_waits_until_its_target_has_loaded(members):
    primary, loading, _ = members
    loading.start_loading()
    await_state(loading, "loading", primary)
    client = primary.client()
    failover = "FAILOVER", "TO", "127.0.0.1", loading.port
    assert is_error(client(*failover, "FORCE", "TIMEOUT", 500))
    assert client(*failover) == OK
    assert client("SET", "k", "new") == OK
    loading.finish_loading()
    await_primary(loading)


def test_a_member_in_a_long_script_does_not_win(members):
    primary, busy, other = members
    busy.client().must("CONFIG", "SET", "busy-reply-threshold", 10)
    busy.client().send("EVAL_RO", "while true do end", 0)
    try:
        await_state(busy, "busy", primary, other)
        primary.kill()
        await_primary(other)
        assert other.client()("SET", "k", "new") == OK
    finally:
        busy.client()("SCRIPT", "KILL")
    await_state(busy, "ready", other)


def test_a_winner_whose_script_began_just_before_the_vote_hands_over(members):
    primary, busy, other = members
    client, scripted = busy.client(), busy.client()
    client.must("CONFIG", "SET", "replica-serve-stale-data", "yes", "busy-reply-threshold", 1)
    client.must("CONFIG", "SET", "failover-timeout", 1000)
    primary.kill()
    other.pause()
    wait_until(lambda: "Asking for votes: the primary" in busy.log())
    scripted.send("EVAL_RO", "while true do end", 0)
    try:
        wait_until(lambda: metrics(busy)["busy"])
        other.resume()
        await_primary(other)
        assert other.client()("SET", "k", "new") == OK
    finally:
        client("SCRIPT", "KILL")


def test_a_member_without_room_for_the_data_leads_only_if_no_other_can(members):
    primary, small, other = members
    small.restart("--maxmemory", "2mb", "--maxmemory-policy", "allkeys-lru")
    client = primary.client()
    for number in range(8):
        client.must("SETRANGE", number, 1 << 20, "x")
    await_state(small, "no-room", primary)
    assert "more data than its maxmemory" in succeeds("status", node=primary)
    primary.kill()
    await_primary(other)
    assert other.client()("DBSIZE") == 9

    other.kill()
    primary.start_loading()
    await_primary(small)


def test_a_member_whose_disk_has_failed_names_the_primary_of_its_peers(members):
    primary, other, failed = members
    failed.switch("fail")
    assert primary.client()("SET", "k", "new") == OK
    await_state(failed, "disk-failed", primary, other, failed)
    assert status(failed)["primary"] == primary.address
    succeeds("failover", node=primary)
    wait_until(lambda: status(failed)["primary"] == other.address)
    assert is_error(failed.client()("GET", "k"))
    other.kill()
    wait_until(lambda: status(failed)["primary"] == "")
    failed.kill()
