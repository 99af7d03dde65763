"""The files that people bring from Redis and Valkey."""

import pytest

from differential.peers import Redis88, Valkey
from harness import OK, is_error, wait_until


def settings_of(client):
    return {name.decode(): value.decode() for name, value in client("CONFIG", "GET", "*").items}


def write(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("kind", [Redis88, Valkey])
def test_a_file_and_config_know_every_setting(start_server, tmp_path, kind):
    other = start_server(kind=kind).client(protocol=3)
    theirs = settings_of(other)
    path = write(tmp_path / "all.conf", "".join(f'{n} "{v}"\n' for n, v in theirs.items()))
    client = start_server(config=path).client(protocol=3)
    ours = settings_of(client)
    assert theirs.keys() - ours.keys() <= {"primaryauth"}  # A password, given only by name.
    for name, value in ours.items():
        reply = client("CONFIG", "SET", name, value)
        assert reply == OK or "immutable" in reply.text, name
    assert settings_of(client) == ours


def test_retired_settings_are_accepted(start_server, tmp_path):
    retired = {"list-max-ziplist-entries": "256", "list-max-ziplist-value": "32"}
    retired |= {"lua-replicate-commands": "yes", "io-threads-do-reads": "yes"}
    path = write(tmp_path / "old.conf", "".join(f"{n} {v}\n" for n, v in retired.items()))
    assert retired.items() <= settings_of(start_server(config=path).client(protocol=3)).items()


def test_a_value_that_is_not_honoured_is_never_reported_as_set(start_server, tmp_path):
    text = "slave-read-only no\nrepl-backlog-size 5mb\nio-threads many # as they were skipped\n"
    server = start_server(config=write(tmp_path / "my.conf", text))
    assert "slave-read-only (cannot honour any value but 'yes'" in server.log()
    client = server.client()
    assert client("CONFIG", "GET", "replica-read-only") == [b"replica-read-only", b"yes"]
    assert client("CONFIG", "GET", "repl-backlog-size") == [b"repl-backlog-size", b"5242880"]
    for name in ("replica-read-only", "stop-writes-on-bgsave-error"):
        assert client("CONFIG", "SET", name, "YES") == OK
        assert "cannot honour" in client("CONFIG", "SET", "timeout", 5, name, "no").text
    assert is_error(client("CONFIG", "SET", "activedefrag", "maybe"))
    assert client("CONFIG", "GET", "timeout") == [b"timeout", b"0"]


def test_one_start_reports_every_error(make_server, tmp_path):
    users = write(
        tmp_path / "users.acl",
        "user ann +gett ~* -@nothing\nusr bob\nuser carl >two secret-words\nuser ann\n",
    )
    inner = write(tmp_path / "inner.conf", "timeout soon\nrequirepass 'open\n")
    path = write(
        tmp_path / "my.conf",
        f"maxmemroy 1gb\ninclude {inner}\nloadmodule a.so\nrename-command NOTHING x\n"
        f"aclfile {users}\nuser dora +sett\nmin-replicas-to-write 1\ntls-auth-clients-user CN\n",
    )
    output = make_server(config=path).start_fails("--hz", "--maxclients", 0)
    expected = [
        f"{path}:1: unknown setting 'maxmemroy'",
        f"{path}:2: {inner}:1: bad value for 'timeout'",
        f"{path}:2: {inner}:2: unbalanced quotes",
        f"{path}:3: cannot honour 'loadmodule'",
        f"{path}:4: there is no command",
        f'{path}:6: user "dora", rule "+sett"',
        f"{path}:8: bad value for 'tls-auth-clients-user'",
        "command line: 'hz' needs a value",
        "command line: bad value for 'maxclients'",
        "define users either in 'aclfile' or with 'user'",
        "cannot honour 'min-replicas-to-write 1'",
        f'{users}:1: user "ann", rule "+gett"',
        f'{users}:1: user "ann", rule "-@nothing"',
        f"{users}:2: a line should start with `user`",
        f'{users}:3: user "carl", rule number 2',
        f"{users}:4: Duplicate user 'ann'",
    ]
    assert [error for error in expected if f"holdfast-server: {error}" not in output] == []
    assert len(output.splitlines()) == len(expected)
    assert "secret-words" not in output


def test_a_sentinels_file_is_recognised(make_server, tmp_path):
    text = "port 26379\nSENTINEL resolve-hostnames no\nsentinel monitor orders 127.0.0.1 6379 2\n"
    path = write(tmp_path / "sentinel.conf", text)
    [line] = make_server(config=path).start_fails("--sentinel").splitlines()
    assert f"{path}:2: this configures Redis Sentinel" in line
    assert "'peers " in line and "'group-name orders'" in line


@pytest.mark.parametrize("kind", [Redis88, Valkey])
def test_the_users_that_they_save_load(start_server, tmp_path, kind):
    path = write(tmp_path / "users.acl", "user default on nopass ~* &* +@all -debug\n")
    other = start_server("--aclfile", path, kind=kind).client()
    other.must("ACL", "SETUSER", "follower", "on", ">pw", "+psync", "+replconf", "(+get %R~a*)")
    other.must("ACL", "SAVE")
    source = start_server("--aclfile", path, "--peer-secret", "secret")
    assert source.client()("ACL", "LIST") == [
        line.replace(b" alldbs", b"") for line in other("ACL", "LIST")
    ]

    # The user for Redis's replicas serves a read replica too.
    source.client().must("SET", "k", "v")
    login = "--masteruser", "follower", "--masterauth", "pw", "--peer-secret", "secret"
    replica = start_server("--replicaof", "127.0.0.1", source.port, *login).client()
    wait_until(lambda: replica("GET", "k") == b"v")
