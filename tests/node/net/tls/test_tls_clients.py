"""The TLS port, as clients and an operator meet it."""

import contextlib
import random
import socket
import ssl
import subprocess

import pytest
import redis

from harness import OK, Client, Redis, encode, is_error, wait_until
from harness.cli import fails, succeeds
from harness.http import fetch, http_port
from harness.tls import Authority, openssl
from harness.waiting import PATIENCE


def serves(server, context):
    try:
        return server.client(tls=context)("ECHO", "x") == b"x"
    except (ssl.SSLError, ConnectionError):
        return False


def name_shown(server):
    with server.client() as client:
        return client.socket.getpeercert()["subject"][0][0][1]


def logs(server, text):
    wait_until(lambda: text in server.log(), f"the log to say {text!r}")


def test_stock_clients_work(tls_server, authority, pair):
    files = ["--cacert", authority.root, "--cert", pair.cert, "--key", pair.key]
    command = ["redis-cli", "--tls", *files, "-p", str(tls_server.port), "SET", "k", "v"]
    assert subprocess.check_output(command, timeout=PATIENCE) == b"OK\n"
    files = {"ssl_ca_certs": authority.root, "ssl_certfile": pair.cert, "ssl_keyfile": pair.key}
    with redis.Redis("127.0.0.1", tls_server.port, ssl=True, **files) as client:
        assert client.get("k") == b"v"
        assert client.info()["tcp_port"] == tls_server.port


def test_pipelines_big_values_and_a_slow_reader_lose_no_byte(tls_server):
    client, other = tls_server.client(), tls_server.client()
    draw = random.Random(1)
    sizes = [0, 1, 16383, 16384, 16385, 300_000, 12 << 20]
    values = [draw.randbytes(size) for size in sizes + draw.choices(range(40_000), k=200)]
    assert client.pipeline([["SET", n, v] for n, v in enumerate(values)]) == [OK] * len(values)
    assert client.pipeline([["INCR", "n"]] * 5000) == list(range(1, 5001))

    client.send_raw(b"".join(encode("GET", n) for n in range(len(values))) + encode("QUIT"))
    wait_until(lambda: int(other.info("memory")["mem_clients_normal"]) > 1 << 20, "a backlog")
    assert [client.read() for _ in values] == values
    assert client.read() == OK
    assert client.is_closed()


def test_an_idle_connection_gives_up_its_buffer_and_goes_on(tls_server):
    client, other = tls_server.client(), tls_server.client()
    assert client("ECHO", "x" * 50_000) == b"x" * 50_000
    wait_until(lambda: other.info("memory")["mem_clients_normal"] == "0")
    assert client("ECHO", "again") == b"again"


def test_a_client_that_leaves_is_noticed_even_while_it_is_blocked(tls_server):
    client, other = tls_server.client(), tls_server.client()
    client.send("BLPOP", "list", 0)
    wait_until(lambda: other.info("clients")["blocked_clients"] == "1")
    client.close()
    wait_until(lambda: other.info("clients")["connected_clients"] == "1")


def test_tls_auth_clients_decides_who_gets_in(tls_server, authority, stranger, pair, tmp_path):
    admin = tls_server.client()
    chained = Authority(tmp_path, "intermediate", authority).issue("chained")
    shown = [pair, chained, None, stranger.issue("foreign"), authority.issue("old", days=0)]
    contexts = [authority.context(each) for each in shown]
    assert [serves(tls_server, each) for each in contexts] == [True, True, False, False, False]
    for cause in ("it has no certificate", "unable to get local issuer", "certificate has expired"):
        logs(tls_server, cause)
    admin.must("CONFIG", "SET", "tls-auth-clients", "optional")
    assert [serves(tls_server, each) for each in contexts] == [True, True, True, False, False]
    admin.must("CONFIG", "SET", "tls-auth-clients", "no")
    assert all(serves(tls_server, each) for each in contexts)

    assert not any(serves(tls_server, None) for _ in range(5))
    logs(tls_server, "it does not speak TLS")
    assert tls_server.log().count("it does not speak TLS") == 1


def test_stalled_handshakes_hold_up_nobody_and_are_bounded(make_tls_server):
    server = make_tls_server("--maxclients", 3, "--tls-handshake-timeout", 600).start()
    admin = server.client()
    # The client's handshake ends before the server's, which would then count as the oldest.
    admin.must("PING")

    def stall():
        stalled = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
        stalled.sendall(b"\x16\x03\x01\x01\x00")
        return stalled

    with stall() as oldest, stall(), stall():
        assert serves(server, server.tls)
        logs(server, "more than maxclients handshakes")
        with contextlib.suppress(ConnectionResetError):
            assert oldest.recv(1) == b""
    admin.must("CONFIG", "SET", "tls-handshake-timeout", 1, "maxclients", 1)
    with stall() as stalled:
        assert stalled.recv(1) == b""
    logs(server, "tls-handshake-timeout")
    assert is_error(server.client().read(), "ERR max number of clients")


def test_versions_ciphers_and_sessions_follow_the_settings(tls_server, authority, pair):
    admin, context = tls_server.client(), tls_server.tls

    def agreed(**changes):
        for name, value in changes.items():
            admin.must("CONFIG", "SET", "tls-" + name.replace("_", "-"), value)
        return tls_server.client().socket.cipher()[:2]

    def resumes():
        first = tls_server.client()
        first.must("PING")
        raw = socket.create_connection(("127.0.0.1", tls_server.port), PATIENCE)
        session = first.socket.session
        with context.wrap_socket(raw, server_hostname="127.0.0.1", session=session) as again:
            return again.session_reused

    assert resumes()
    suite = "TLS_CHACHA20_POLY1305_SHA256"
    assert agreed(ciphersuites=suite) == (suite, "TLSv1.3")
    weaker, stronger = "ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-GCM-SHA384"
    assert agreed(protocols="TLSv1.2", ciphers=f"{weaker}:{stronger}") == (stronger, "TLSv1.2")
    assert agreed(prefer_server_ciphers="yes") == (weaker, "TLSv1.2")
    assert resumes()
    agreed(session_caching="no")
    assert not resumes()

    older = authority.context(pair)
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    agreed(protocols="TLSv1.3")
    assert not serves(tls_server, older)


def test_config_set_changes_the_certificate_or_nothing(tls_server, authority, pair):
    admin, second = tls_server.client(), authority.issue("second", passphrase="open sesame")
    change = ["CONFIG", "SET", "maxclients", 7, "tls-cert-file", str(second.cert)]
    assert "does not belong to the certificate" in admin(*change).text
    change += ["tls-key-file", str(second.key)]
    assert "passphrase is wrong or missing" in admin(*change).text
    assert admin("CONFIG", "GET", "tls-cert-file")[1].decode() == str(pair.cert)
    assert admin("CONFIG", "GET", "maxclients")[1] != b"7"
    assert name_shown(tls_server) == "first"
    assert admin(*change, "tls-key-file-pass", "open sesame") == OK
    assert name_shown(tls_server) == "second"


def test_changed_files_are_loaded_unless_they_are_bad(make_tls_server, authority, pair, tmp_path):
    def mount(cert, key):
        """As Kubernetes does it: a new folder, and one rename of the link that leads there."""
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        (folder / "crt").write_bytes(cert.read_bytes())
        (folder / "key").write_bytes(key.read_bytes())
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").rename(tmp_path / "data")

    mount(pair.cert, pair.key)
    files = ["--tls-cert-file", tmp_path / "data/crt", "--tls-key-file", tmp_path / "data/key"]
    server = make_tls_server(*files).start()
    earlier, second = server.client(), authority.issue("second")
    mount(second.cert, pair.key)
    logs(server, "the former ones stay in use: the key in")
    assert name_shown(server) == "first"
    mount(second.cert, second.key)
    wait_until(lambda: name_shown(server) == "second")
    assert earlier("ECHO", "x") == b"x"


def test_authorities_may_come_from_a_folder(make_tls_server, authority, stranger, tmp_path):
    def trust(root, name):
        (tmp_path / name).write_bytes(root.read_bytes())
        openssl("rehash", tmp_path)

    trust(authority.root, "a.pem")
    server = make_tls_server("--tls-ca-cert-file", "", "--tls-ca-cert-dir", tmp_path).start()
    foreign = authority.context(stranger.issue("foreign"))
    trust(stranger.root, "b.pem")
    assert serves(server, foreign)
    (tmp_path / "b.pem").unlink()
    wait_until(lambda: not serves(server, foreign))


def test_bad_settings_stop_the_start_and_name_the_cause(make_tls_server, authority, pair):
    server = make_tls_server()
    for flags, cause in [
        (["--tls-key-file", ""], "needs both 'tls-cert-file' and 'tls-key-file'"),
        (["--tls-cert-file", "missing"], 'missing": No such file'),
        (["--tls-cert-file", pair.key], "nothing of that kind in PEM form"),
        (["--tls-key-file", pair.cert], "no private key"),
        (authority.issue("old", days=0).flags(), "expired at"),
        (["--tls-client-cert-file", pair.cert], "'tls-client-key-file'"),
        (["--tls-ca-cert-file", ""], "'tls-auth-clients no' asks for none"),
        (["--tls-ca-cert-file", "", "--tls-replication", "yes"], "TLS between nodes needs"),
        (["--tls-ca-cert-file", pair.key], "cannot use the CA file"),
        (["--tls-ca-cert-dir", pair.key], "Not a directory"),
        (["--tls-protocols", "TLSv1.2 SSLv3"], 'the protocol "SSLv3" is none of'),
        (["--tls-ciphers", "ROT13"], 'the ciphers "ROT13"'),
        (["--tls-ciphersuites", "ROT13"], 'the cipher suites "ROT13"'),
        (["--tls-dh-params-file", pair.key], "DH parameters"),
        (["--port", server.port], "set 'port 0'"),
    ]:
        assert cause in server.start_fails(*flags)


def test_both_ports_serve_the_same_data(make_tls_server, spare_ports):
    server = make_tls_server("--port", spare_ports[0]).start()
    server.client().must("SET", "k", "v")
    with Client(spare_ports[0]) as plain:
        assert plain("GET", "k") == b"v"


def test_https_needs_no_client_certificate_and_follows_a_reload(make_tls_server, authority):
    server, anonymous = make_tls_server("--http-tls", "yes").start(), authority.context()
    with socket.create_connection(("127.0.0.1", http_port(server))):
        assert fetch(server, "/healthz", anonymous).text == "ok\n"
    assert "holdfast_clients" in fetch(server, "/metrics", anonymous).text
    with pytest.raises(ConnectionError):
        fetch(server, "/healthz")
    logs(server, "No TLS with the HTTP client")

    second = authority.issue("second")
    files = ["tls-cert-file", str(second.cert), "tls-key-file", str(second.key)]
    server.client().must("CONFIG", "SET", *files)
    with Client(http_port(server), tls=anonymous) as browser:
        assert browser.socket.getpeercert()["subject"][0][0][1] == "second"
        browser.send_raw(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert browser.socket.recv(12) == b"HTTP/1.1 200"
        session = browser.socket.session
    # A session from that port is no way into the other.
    raw = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    with anonymous.wrap_socket(raw, server_hostname="127.0.0.1", session=session) as link:
        assert not link.session_reused


def test_the_cli_verifies_the_server(make_tls_server, authority, stranger, pair):
    named = authority.issue("named", hosts="DNS:cache.test")
    server = make_tls_server().start()
    shown = ["status", "--tls", "--cert", pair.cert, "--key", pair.key]
    trusting = [*shown, "--cacert", authority.root]
    assert "primary" in succeeds(*trusting, node=server)
    assert "not trusted" in fails(*shown, node=server)
    assert "not trusted" in fails(*shown, "--cacert", stranger.root, node=server)
    assert "primary" in succeeds(*shown, "--insecure", node=server)
    assert "hostname mismatch" in fails(*trusting, "--sni", "cache.test", node=server)
    without = fails("status", "--tls", "--cacert", authority.root, node=server)
    assert "certificate required" in without
    assert "--cacert needs --tls" in fails("status", "--cacert", authority.root, node=server)

    files = ["tls-cert-file", str(named.cert), "tls-key-file", str(named.key)]
    server.client().must("CONFIG", "SET", *files)
    assert "IP address mismatch" in fails(*trusting, node=server)
    assert "primary" in succeeds(*trusting, "--sni", "cache.test", node=server)


def test_an_import_follows_redis_through_tls(make_server, tls_server, authority, pair, spare_ports):
    flags = ["--tls-port", spare_ports[0], *pair.flags(), "--tls-ca-cert-file", authority.root]
    source = make_server(*flags, "--repl-diskless-sync-delay", 0, kind=Redis).start()
    value = random.Random(1).randbytes(1 << 20)
    source.client().must("SET", "k", value)
    source.client().must("CONFIG", "SET", "min-replicas-to-write", 1000)
    words = ["import", "--until-safe", "--from", f"rediss://127.0.0.1:{spare_ports[0]}", "--tls"]
    words += ["--cacert", authority.root, "--cert", pair.cert, "--key", pair.key]
    words += ["--from-cert", pair.cert, "--from-key", pair.key]
    assert "not trusted" in fails(*words, node=tls_server)
    succeeds(*words, "--from-cacert", authority.root, node=tls_server)
    assert tls_server.client()("GET", "k") == value
