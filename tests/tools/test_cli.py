"""The `holdfast` program, against real groups."""

import contextlib
import os
import re
import signal
import subprocess

from harness import Client, wait_until
from harness.cli import PROGRAM, holdfast, succeeds
from harness.http import fetch
from harness.ports import ReservedPort
from harness.waiting import PATIENCE


def table(node):
    """Each member's role and kind, by address."""
    rows = (line.split() for line in holdfast("status", node=node).stdout.splitlines())
    return {row[0]: (row[1], row[2]) for row in rows if re.fullmatch(r"[\d.]+:\d+", row[0])}


def test_misuse_is_explained(make_server):
    assert "recover" in succeeds("--help")
    assert "--dir" in succeeds("dev", "--help")
    unstarted = make_server()
    for words, code, text in [
        (["nonsense"], 2, "no command 'nonsense'"),
        (["status", "--colour"], 2, "--colour"),
        (["member", "add"], 2, "Usage: holdfast member"),
        (["status", "--port", "x"], 1, "port"),
        (["dev", "--port", 60000], 1, "--port must be"),
        (["status", "--port", unstarted.port], 1, f"{unstarted.address}: Connection refused"),
    ]:
        result = holdfast(*words)
        assert (result.returncode, text in result.stderr) == (code, True), result.stderr


def test_a_password_comes_from_a_flag_or_the_environment(start_server):
    node = start_server("--requirepass", "sesame")
    assert "NOAUTH" in holdfast("status", node=node).stderr
    assert "primary" in succeeds("status", "--password", "sesame", node=node)
    assert "primary" in succeeds("status", node=node, env={"REDISCLI_AUTH": "sesame"})


def test_status_and_failover_work_through_any_member(group):
    old = group.primary()
    asked, target = group.replicas()
    expected = {n.address: ("primary" if n is old else "replica", "voter") for n in group.nodes}
    wait_until(lambda: table(asked) == expected)

    assert f"now {target.address}" in succeeds("failover", target.address, node=asked)
    assert group.primary() is target

    old.kill()
    assert table(asked)[old.address] == ("unreachable", "voter")
    target.kill()
    assert "no primary" in holdfast("status", node=asked).stderr


def test_a_single_node_grows_into_a_group_and_then_leaves_it(start_server, make_server):
    first = start_server()
    first.client().must("SET", "k", "kept")
    joiners = [make_server(), make_server()]
    peers = ",".join(node.address for node in [first, *joiners])
    for node in joiners:
        node.start("--peers", peers)
        succeeds("member", "add", node.address, node=first)
        wait_until(lambda n=node: table(first).get(n.address) == ("replica", "voter"))
    with Client(first.port + 20000) as sentinel:
        assert len(sentinel("SENTINEL", "SENTINELS", "mymaster")) == 2

    assert "The primary is now" in succeeds("member", "remove", first.address, node=first)
    first.stop()
    members = table(joiners[0])
    assert set(members) == {node.address for node in joiners}
    (primary,) = (node for node in joiners if members[node.address][0] == "primary")
    assert primary.client()("GET", "k") == b"kept"


def test_recover_revives_the_survivor_only_when_needed_and_confirmed(group):
    primary = group.primary()
    survivor, other = group.replicas()
    assert primary.client().pipeline([["SET", "k", "kept"], ["WAIT", 2, 0]])[1] == 2
    assert "working primary" in holdfast("recover", "--yes", node=survivor).stderr

    other.kill()
    primary.kill()
    wait_until(lambda: survivor.client().info("replication")["master_link_status"] == "down")
    declined = holdfast("recover", node=survivor, typed="no\n")
    assert "are lost" in declined.stdout
    assert "nothing was changed" in declined.stderr
    assert survivor.client()("ROLE")[0] == b"slave"

    succeeds("recover", node=survivor, typed="recover\n")
    assert survivor.client()("APPEND", "k", "!") == 5
    assert table(survivor) == {survivor.address: ("primary", "voter")}


def test_dev_runs_a_group_that_outlives_its_primary(tmp_path):
    with contextlib.ExitStack() as cleanup:
        ports = ReservedPort(count=3)
        cleanup.callback(ports.release)
        command = [PROGRAM, "dev", "--port", str(ports.number), "--dir", tmp_path]
        output = tmp_path / "output"
        dev = subprocess.Popen(command, stdout=cleanup.enter_context(output.open("w")))
        cleanup.callback(dev.kill)

        def primaries():
            assert dev.poll() is None
            found = re.findall(r"primary is [\d.]+:(\d+) \(pid (\d+)\)", output.read_text())
            return [(int(port), int(pid)) for port, pid in found]

        port, pid = wait_until(primaries)[0]
        assert f"redis-cli -p {port}" in output.read_text()
        dashboard = re.search(r"Dashboard: +http://127.0.0.1:(\d+)/", output.read_text())
        assert "<title>Holdfast" in fetch(int(dashboard[1]), "/").text
        with Client(port) as client:
            client.must("SET", "k", "kept")
        second = holdfast("dev", "--port", ports.number, "--dir", tmp_path / "second")
        assert (second.stdout, "Address already in use" in second.stderr) == ("", True)

        os.kill(pid, signal.SIGKILL)
        port, pid = wait_until(lambda: primaries()[1:])[0]
        with Client(port) as client:
            assert client("GET", "k") == b"kept"

        dev.send_signal(signal.SIGINT)
        assert dev.wait(PATIENCE) == 0
        assert not os.path.exists(f"/proc/{pid}")
