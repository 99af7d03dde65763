"""The HTTP port: probes, metrics, the JSON documents, and who may read them."""

import base64
import contextlib
import itertools
import json
import re
import socket
import subprocess

import pytest

from harness import wait_until
from harness.dependencies import skip_without
from harness.http import fetch, http_port, metrics
from harness.ports import ReservedPort
from harness.waiting import PATIENCE
from testbed.dependencies import TOOLS_DIR

BIG = "x" * 20_000


def verdict(node, path):
    response = fetch(node, path)
    return response.status, response.text.strip()


def document(node, name, **headers):
    response = fetch(node, f"/api/{name}", **headers)
    assert response.status == 200, response.text
    return json.loads(response.text)


def token(credentials, scheme="Bearer"):
    return f"{scheme} {base64.b64encode(credentials.encode()).decode()}"


def connect(node):
    return socket.create_connection(("127.0.0.1", http_port(node)), PATIENCE)


def test_the_default_port_never_stops_a_start(make_server):
    node = make_server()
    with socket.create_server(("127.0.0.1", http_port(node))):
        assert "cannot listen on" in node.start_fails("--http-port", http_port(node))
        assert node.start().client().info("server")["http_port"] == "0"
    assert "No metrics or dashboard" in node.log()
    assert node.restart().client().info("server")["http_port"] == str(http_port(node))
    node.restart("--http-port", 0)
    with pytest.raises(ConnectionRefusedError):
        connect(node)


def test_probes_and_status_follow_a_group_through_failures(group):
    first = group.primary()
    others = group.replicas()
    for node in group.nodes:
        wait_until(lambda node=node: verdict(node, "/readyz") == (200, "ok"))
    assert [fetch(node, "/primaryz").status for node in (first, *others)] == [200, 503, 503]
    for replica in others:
        assert f'replica_lag_entries{{replica="{replica.address}"}}' in metrics(first)

    first.kill()
    second = group.primary()
    wait_until(lambda: fetch(second, "/primaryz").status == 200)
    wait_until(
        lambda: document(second, "status")["primary_changes"][0]["primary"] == second.address
    )
    status = document(second, "status")
    assert status["primary_changes"][0]["former"] == first.address
    assert (status["role"], status["group"]["primary"]) == ("primary", second.address)
    wait_until(lambda: metrics(second)['members{state="unreachable"}'] == 1)

    group.replicas()[0].kill()
    wait_until(lambda: verdict(second, "/readyz") in [(503, "no primary"), (503, "loading")])
    assert verdict(second, "/healthz") == (200, "ok")


def test_it_answers_before_the_group_has_formed(make_server):
    node, *absent = (make_server() for _ in range(3))
    node.start("--peers", ",".join(peer.address for peer in (node, *absent)))
    assert verdict(node, "/healthz") == (200, "ok")
    assert verdict(node, "/readyz") == (503, "forming")
    assert (metrics(node)["has_primary"], metrics(node)["ready"]) == (0, 0)
    assert document(node, "status")["not_ready_because"] == "forming"


def test_it_answers_while_the_data_loads(server):
    def loading_was_seen():
        # More data each time, until loading it takes longer than a request.
        writer = server.client()
        writer.must(
            "EVAL", "for i = 1, 20000 do redis.call('SADD', KEYS[1], i) end", 1, next(names)
        )
        starts = server.log().count("/metrics are at")
        server.restart(wait=False)
        wait_until(lambda: server.log().count("/metrics are at") > starts)
        seen = [verdict(server, "/readyz"), verdict(server, "/healthz"), metrics(server)["loading"]]
        server.wait_ready()
        return seen == [(503, "loading"), (200, "ok"), 1]

    names = itertools.count()
    wait_until(loading_was_seen)
    wait_until(lambda: verdict(server, "/readyz") == (200, "ok"))


def test_it_answers_while_a_script_has_every_shard(start_server):
    node = start_server("--threads", 1, "--busy-reply-threshold", 10)
    runner = node.client()
    runner.must("LOCK.ACQUIRE", "job", "me", 600_000)
    runner.send("EVAL", "while true do end", 0)
    wait_until(lambda: metrics(node)["busy"] == 1)
    assert verdict(node, "/readyz") == (200, "ok")
    assert document(node, "status")["busy"] is True
    assert document(node, "keys")["locks"] is None
    node.client().must("SCRIPT", "KILL")
    (lock,) = wait_until(lambda: document(node, "keys")["locks"])
    assert (lock["name"], lock["owner"]) == ("job", "me")


def test_lookups_name_the_hot_shard_whichever_thread_did_them(server, client):
    def lookups():
        found = metrics(server)
        return [found[f'shard_lookups_total{{shard="{i}"}}'] for i in range(4)]

    before = lookups()
    # Their slots are 12182 and 5061, so they lie on shards 2 and 1.
    client.pipeline(([["GET", "foo"]] * 9 + [["SET", "bar", 1]]) * 100)
    added = [now - then for now, then in zip(lookups(), before, strict=True)]
    # Just after its start, the node looks up its libraries and shared state too.
    assert added == pytest.approx([0, 100, 900, 0], abs=5)


def test_metrics_count_what_happened_and_name_no_key(server, client):
    client.must("SET", "secret", BIG, "EX", 1000)
    client.pipeline([["GET", "secret"]] * 3 + [["GET", "absent"], ["INCR", "secret"]])
    wait_until(lambda: metrics(server)["big_keys"] == 1)
    found = metrics(server)
    expected = {
        'commands_total{command="get"}': 4,
        'command_errors_total{command="incr"}': 1,
        "keyspace_hits_total": 3,
        "keyspace_misses_total": 1,
        'keys{db="0"}': 1,
        'expiring_keys{db="0"}': 1,
        "primary": 1,
    }
    assert {name: found[name] for name in expected} == expected
    shards = [found[f'shard_memory_bytes{{shard="{i}"}}'] for i in range(4)]
    assert sum(shards) == found["memory_used_bytes"] > len(BIG)
    buckets = [value for name, value in found.items() if "_bucket" in name]
    assert buckets == sorted(buckets) and buckets[-1] == found["command_duration_seconds_count"] > 0
    for path in ("/metrics", "/api/status", "/api/history"):
        assert "secret" not in fetch(server, path).text


def test_key_names_need_credentials_and_permission(start_server):
    node = start_server("--requirepass", "pass:word")
    admin = node.client()
    admin.must("MSET", "ours:1", BIG, "theirs:1", BIG)
    admin.must("ACL", "SETUSER", "a:b", "on", ">p", "~ours:*", "+holdfast|bigkeys", "+@lock")
    for name in ("ours:lock", "theirs:lock"):
        admin.must("LOCK.ACQUIRE", name, "me", 600_000)
    right = token("default:pass:word")
    wait_until(lambda: len(document(node, "keys", Authorization=right)["big"]) == 2)

    assert fetch(node, "/api/keys").status == 401
    for wrong in (token("default:pass"), token("default:pass:word", "Basic"), "Bearer %"):
        assert fetch(node, "/api/keys", Authorization=wrong).status == 401
    assert b"HTTP" in admin("ACL", "LOG")[0]

    def limited():
        return document(node, "keys", Authorization=token("a:b:p"))

    assert [lock["name"] for lock in wait_until(lambda: limited()["locks"])] == ["ours:lock"]
    assert [row["key"] for row in limited()["big"]] == ["ours:1"]
    assert set(limited()) == {"user", "big", "locks"}
    admin.must("ACL", "SETUSER", "a:b", "off")
    assert fetch(node, "/api/keys", Authorization=token("a:b:p")).status == 401


def test_other_sites_cannot_read_it(server, client):
    for path in ("/", "/metrics", "/api/status", "/api/keys"):
        for host in ("other.example:80", "127.0.0.1.example", "localhost.example", "[x]"):
            assert fetch(server, path, Host=host).status == 403
        for host in ("LOCALHOST:1", "127.0.0.1", "[::1]:80"):
            assert fetch(server, path, Host=host).status == 200
        headers = fetch(server, path, Origin="http://other.example").headers
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
        assert not any(re.match("Access-Control|Set-Cookie", name) for name in headers)
    assert fetch(server, "/healthz", Host="other.example").status == 200
    for site, status in [("cross-site", 403), ("same-site", 403), ("same-origin", 200)]:
        assert fetch(server, "/api/keys", **{"Sec-Fetch-Site": site}).status == status
    client.must("CONFIG", "SET", "http-hosts", "a.example,other.example")
    assert fetch(server, "/api/keys", Host="other.example:80").status == 200


def test_bad_requests_are_refused(server):
    for request, status in [
        (b"GET /nothing HTTP/1.0\r\n\r\n", 404),
        (b"GET /../main.js HTTP/1.0\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 405),
        (b"GET / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n", 413),
        (b"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 413),
        (b"GET / HTTP/1.1\r\nLong: " + b"x" * 100_000, 431),
        (b"*1\r\n$4\r\nPING\r\n\r\n", 400),
    ]:
        with connect(server) as link:
            link.sendall(request)
            assert int(link.makefile("rb").read().split()[1]) == status
    with connect(server) as link:
        link.sendall(b"HEAD / HTTP/1.1\r\n\r\nGET /healthz?x HTTP/1.1\r\nConnection: close\r\n\r\n")
        head, second, body = link.makefile("rb").read().split(b"\r\n\r\n")
        assert head[:12] == second[:12] == b"HTTP/1.1 200" and body == b"ok\n"


def test_idle_connections_make_room_for_a_probe(server):
    with contextlib.ExitStack() as links:
        oldest, *_ = (links.enter_context(connect(server)) for _ in range(100))
        assert verdict(server, "/healthz") == (200, "ok")
        oldest.settimeout(0)
        assert oldest.recv(1) == b""


def test_the_redis_exporter_reads_the_client_port(start_server):
    program = TOOLS_DIR / "redis-exporter/usr/bin/prometheus-redis-exporter"
    if not program.exists():
        skip_without("prometheus-redis-exporter, which tools/setup unpacks")
    node = start_server("--slowlog-log-slower-than", 0, "--latency-monitor-threshold", 1)
    node.client().must("MSET", "a", 1, "b", 2)
    port = ReservedPort()
    command = [program, "-redis.addr", node.address, "-check-keys", "a", "-export-client-list"]
    command += ["-web.listen-address", f"127.0.0.1:{port.number}"]
    exporter = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    def scrape():
        with contextlib.suppress(ConnectionRefusedError):
            return metrics(port.number, prefix="redis_")

    try:
        found = wait_until(scrape)
    finally:
        exporter.terminate()
        log = exporter.communicate()[1]
        port.release()
    assert "level=error" not in log
    assert (found["up"], found['db_keys{db="db0"}'], found['key_size{db="db0",key="a"}']) == (
        1,
        2,
        1,
    )
    assert found['commands_total{cmd="mset"}'] == 1
    assert found["slowlog_last_id"] > 0 and found["memory_used_bytes"] > 0
