"""`holdfast doctor`: each finding, and a load just short of it."""

import json

import pytest

from harness import wait_until
from harness.cli import holdfast

# On a loaded machine any command may be slow, and any key that a test uses may be hot.
CALM = ("--slowlog-log-slower-than", -1, "--hotkeys-sample-ratio", 0)


def doctor(server, *words):
    return holdfast("doctor", "--watch-ms", 0, *words, node=server)


def findings(server, *words):
    result = doctor(server, "--json", *words)
    found = json.loads(result.stdout)["findings"]
    assert result.returncode == (3 if found else 0)
    assert all(finding["advice"] for finding in found)
    return found


def the_finding(server, kind):
    (finding,) = findings(server)
    assert finding["kind"] == kind
    return finding


@pytest.fixture
def server(start_server):
    return start_server(*CALM)


def test_exit_codes_tell_health_from_failure(server, make_server):
    healthy = doctor(server)
    assert healthy.returncode == 0
    assert "No trouble" in healthy.stdout and "hotkeys-sample-ratio is 0" in healthy.stdout
    assert doctor(make_server()).returncode == 1
    assert doctor(server, "--colour").returncode == 2
    assert "--top must be between" in doctor(server, "--top", 0).stderr


def test_a_hot_key(server, client):
    settings = {"sample-ratio": 1, "window": 3600, "requests-per-second": 1}
    for name, value in settings.items():
        client.must("CONFIG", "SET", f"hotkeys-{name}", value)
    client.pipeline([["INCR", "counter"]] * 1000)
    assert findings(server) == []
    client.pipeline([["INCR", "counter"]] * 3000)
    finding = the_finding(server, "hot-key")
    assert (finding["key"], finding["write_percent"]) == ("counter", 100)


def test_a_big_key_of_any_name_stays_text(server, client):
    name = b'\x1b[2J"\\\xff\n'
    client.must("SET", name, "x" * 10240)
    assert findings(server) == []
    client.must("APPEND", name, "x")
    shown = r"\x1b[2J\"\\\xff\n"
    assert the_finding(server, "big-key")["key"] == shown
    assert f'big-key: "{shown}" is a string of 10.0 KB\n' in doctor(server).stdout


@pytest.mark.parametrize("spread_over", [5, 60, 3600])
def test_an_expiry_cliff_is_told_from_steady_expiry(server, client, spread_over):
    def forecast_has(keys):
        return sum(client("HOLDFAST", "EXPIRIES", 7000, 2)[1:]) == keys

    client.must("SET", "last", 1, "EX", 9000)
    client.pipeline(["SET", i, 1, "PX", 1 + i * spread_over // 2] for i in range(2000))
    wait_until(lambda: client("HOLDFAST", "EXPIRIES", 9000, 1)[0] >= client("DBSIZE") - 100)
    assert findings(server) == []
    client.pipeline(["SET", f"warmed:{i}", 1, "EX", 9000] for i in range(1500))
    wait_until(lambda: forecast_has(1501))
    finding = the_finding(server, "expiry-cliff")
    assert finding["keys"] >= 1000 and 8900 < finding["in_seconds"] <= 9000


def test_a_high_miss_rate(server, client):
    client.must("SET", "present", 1)
    client.pipeline([["GET", "absent"]] * 900)
    assert findings(server) == []  # Too few reads to judge.
    client.pipeline([["GET", "present"]] * 1100)
    assert findings(server) == []
    client.pipeline([["GET", "absent"]] * 2400)
    assert the_finding(server, "miss-rate")["percent"] == 75
    assert findings(server, "--miss-percent", 76) == []


def test_an_oversized_batch(server, client):
    client.must("DEL", *range(1000))
    assert findings(server) == []
    client.must("DEL", *range(1001))
    finding = the_finding(server, "oversized-batch")
    assert (finding["command"], finding["size"]) == ("del", 1001)


def test_a_slow_command(server, client):
    client.must("SADD", "set", *range(500))
    client.must("SMEMBERS", "set")
    assert findings(server) == []
    client.must("CONFIG", "SET", "slowlog-log-slower-than", 0)
    client.pipeline([["SMEMBERS", "set"]] * 2)
    client.must("CONFIG", "SET", "slowlog-log-slower-than", -1)
    (finding,) = (found for found in findings(server) if found["command"] == "smembers")
    assert finding["kind"] == "slow-command"
    assert (finding["key"], finding["length"], finding["count"]) == ("set", 500, 2)
