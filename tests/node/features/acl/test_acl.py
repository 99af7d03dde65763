"""Users and what they may do."""

import random

import pytest

from harness import OK, Error, Status, is_error, wait_until

RULES = [
    ["on", ">pw", "~a*", "%R~b*", "%W~c*", "&news.*", "+@read", "-get", "+config|get", "+select|0"],
    ["(+set ~z*)", "(+publish", "allchannels)"],
    ["%W~b*", "+get", "-config", "#" + "a" * 64],
    ["!" + "a" * 64, "<pw", "nopass", "clearselectors"],
    ["+unknown"],
    ["+@unknown"],
    ["#short"],
    ["<never"],
    ["%X~a"],
    ["allkeys", "~a"],
    ["allchannels", "&a"],
    ["+config|nothing"],
    ["(on)"],
    ["(+get"],
    ["+config|get|port"],
    ["-debug|sleep"],
    ["%RR~a"],
    ["resetkeys", "%R", "%WR~w", "skip-sanitize-payload", "+VADD", "-@array", "+debug|sleep"],
    ["+@all", "-@dangerous", "resetkeys", "resetchannels"],
    ["reset"],
]

REQUESTS = [
    ["GET", "a1"],
    ["STRLEN", "b1"],
    ["STRLEN", "c1"],
    ["MGET", "a1", "q"],
    ["SET", "z1", "v"],
    ["SET", "a1", "v"],
    ["SELECT", 0],
    ["SELECT", 1],
    ["CONFIG", "GET", "port"],
    ["CONFIG", "SET", "port", 1],
    ["PUBLISH", "news.1", "m"],
    ["PSUBSCRIBE", "news.1*"],
]

RULE_WORDS = """
~* ~a* ~ ~a) ~(b %R~* %W~* %RW~* %R~a* %W~c* resetkeys &* &news.* &) resetchannels +@all -@all
+@read -@fast +@array -@json +get -get +select -select +select|0 +select|) +config -config
+config|get -config|set -debug +debug|sleep +psync -ts.add
"""


def login(server, admin, *rules):
    admin.must("ACL", "SETUSER", "ann", "reset", "on", ">pw", *rules)
    client = server.client()
    client.must("AUTH", "ann", "pw")
    return client


def test_rules_mean_what_they_mean_in_redis(client, redis_server):
    redis = redis_server.client()
    for rules in RULES:
        commands = [["ACL", "SETUSER", "ann", *rules], ["ACL", "LIST"], ["ACL", "GETUSER", "ann"]]
        commands += [["ACL", "DRYRUN", "ann", *request] for request in REQUESTS]
        assert client.pipeline(commands) == redis.pipeline(commands), rules


def test_permissions_hold_in_pipelines_transactions_and_scripts(server, client):
    ann = login(server, client, "+@all", "~mine:*", "&mine")
    replies = ann.pipeline(
        [["SET", "mine:1", 1], ["MSET", "mine:2", 1, "yours", 1], ["GET", "mine:1"]]
    )
    assert replies == [OK, Error("NOPERM No permissions to access a key"), b"1"]
    assert is_error(ann.pipeline([["MULTI"], ["SET", "yours", 1], ["EXEC"]])[-1], "EXECABORT")
    assert "ACL failure" in ann("EVAL", "return redis.call('SET', 'yours', 1)", 0).text
    assert "ACL failure" in ann("EVAL", "return redis.call('PUBLISH', 'yours', 1)", 0).text
    assert "insufficient ACL permissions" in ann("SORT", "mine:list", "GET", "*").text
    assert client("KEYS", "*") == [b"mine:1"]
    log = [dict(zip(entry[::2], entry[1::2], strict=True)) for entry in client("ACL", "LOG")]
    assert [(entry[b"reason"], entry[b"context"], entry[b"object"]) for entry in log] == [
        (b"channel", b"lua", b"yours"),
        (b"key", b"lua", b"yours"),
        (b"key", b"multi", b"yours"),
        (b"key", b"toplevel", b"yours"),
    ]


def test_a_user_who_may_only_write_learns_no_values(server, client):
    ann = login(server, client, "+@all", "%W~*")
    assert ann("SET", "k", "v") == OK
    assert ann("RPUSH", "list", "v") == 1
    for request in (["SET", "k", "w", "GET"], ["GETDEL", "k"], ["LPOP", "list"]):
        assert is_error(ann(*request), "NOPERM")


def test_a_user_who_may_only_read_runs_the_forms_that_only_read(server, client):
    client.must("SET", "k", "v")
    ann = login(server, client, "+@all", "%R~*", "%W~mine")
    assert ann("BITFIELD", "k", "OVERFLOW", "SAT", "GET", "u4", 0) == [7]
    assert ann("SORT", "list", "BY", "w*") == []
    around = ["GEORADIUS", "places", 0, 0, 1, "m"]
    assert ann(*around, "STORE", "mine") == 0
    for request in (
        ["BITFIELD", "k", "GET", "u4", 0, "SET", "u4", 0, 1],
        ["SORT", "list", "STORE", "mine", "STORE", "k"],
        [*around, "STORE", "mine", "STORE", "k"],
        ["ZUNIONSTORE", "k", 2, "one"],
        ["MSETEX", 3, "k", "w"],
    ):
        assert is_error(ann(*request)), request
    assert client("GET", "k") == b"v"


def test_rules_may_name_what_is_not_built(server, client):
    modules = ["+@json", "-@search", "+JSON.GET", "-ft.dropindex", "+vsim"]
    ann = login(server, client, "+@all", "-debug", "+psync", "-module|load", "-@array", *modules)
    assert is_error(ann("PSYNC", "?", -1), "ERR unknown command")
    assert is_error(ann("MODULE", "LOAD", "a.so"), "NOPERM")
    assert ann("MODULE", "LIST") == []
    assert is_error(client("MODULE", "LOAD", "a.so"), "ERR modules are not supported")
    assert client("COMMAND", "INFO", "debug") == [None]
    assert not {b"debug", b"psync"} & {*client("COMMAND", "LIST"), *client("ACL", "CAT", "admin")}


def test_any_user_is_rebuilt_from_its_description(start_server, tmp_path):
    words = RULE_WORDS.split()
    own = [*words, "on", "off", ">pw", "nopass", "skip-sanitize-payload", "clearselectors"]
    (tmp_path / "users.acl").touch()
    client = start_server("--aclfile", tmp_path / "users.acl").client()
    draw = random.Random(1)
    names = [f"u{number}" for number in range(150)]
    for name in names:
        rules = [*draw.choices(own, k=8), f"({' '.join(draw.choices(words, k=4))})"]
        client.pipeline([["ACL", "SETUSER", name, rule] for rule in ["", *rules]])

    def observed():
        dry_runs = [["ACL", "DRYRUN", name, *request] for name in names for request in REQUESTS]
        return client("ACL", "LIST"), client.pipeline(dry_runs)

    before = observed()
    client.must("CONFIG", "SET", "acl-pubsub-default", "allchannels")
    assert client.pipeline([["ACL", "SAVE"], ["ACL", "LOAD"]]) == [OK, OK]
    assert observed() == before


def test_a_change_reaches_queued_blocked_and_subscribed_clients(server, client):
    queued, blocked, subscribed = (login(server, client, "+@all", "~*", "&*") for _ in range(3))
    queued.pipeline([["MULTI"], ["SET", "k", 1]])
    blocked.send("BLPOP", "queue", 0)
    subscribed("SUBSCRIBE", "news")
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
    client.must("ACL", "SETUSER", "ann", "resetkeys", "resetchannels")
    client.must("RPUSH", "queue", "job")
    assert is_error(queued("EXEC")[0], "NOPERM")
    assert is_error(blocked.read(), "NOPERM")
    assert subscribed.is_closed()
    assert client("KEYS", "*") == [b"queue"]
    assert client("ACL", "DELUSER", "ann") == 1
    assert queued.is_closed()


@pytest.mark.parametrize("change", [["SETUSER", "ann", "resetchannels"], ["DELUSER", "ann"]])
def test_a_client_that_loses_its_leave_is_no_longer_listed(server, client, change):
    for _ in range(20):
        login(server, client, "+@all", "&*").must("SUBSCRIBE", "news")
        assert b"user=ann" not in client.pipeline([["ACL", *change], ["CLIENT", "LIST"]])[1]


def test_passwords_stay_out_of_the_slow_log_and_monitor(server, client):
    monitor = server.client()
    monitor.must("MONITOR")
    client.must("CONFIG", "SET", "slowlog-log-slower-than", 0, "requirepass", "hunter2")
    client.must("AUTH", "hunter2")
    client.must("HELLO", 2, "AUTH", "default", "hunter2")
    client.must("ACL", "SETUSER", "ann", ">hunter2")
    assert "hunter2" not in repr([client("SLOWLOG", "GET"), monitor.read(), monitor.read()])


def test_an_acl_file_is_read_as_people_save_it_and_written_back(start_server, tmp_path):
    path = tmp_path / "users.acl"
    path.write_bytes(b"\xef\xbb\xbf# Staff\r\n\r\nUSER ann  ON\t>pw ~a* +GET (+set ~z*)\r\n")
    server = start_server("--aclfile", path, "--requirepass", "secret")
    client = server.client()
    assert is_error(server.client(password=None)("PING"), "NOAUTH")
    client.must("ACL", "SETUSER", "bob", "on", "nopass", "+ping")
    users = client("ACL", "LIST")
    assert users[0].endswith(b"~a* resetchannels -@all +get (~z* resetchannels -@all +set)")
    client.must("ACL", "SAVE")
    client = server.restart().client()
    assert client("ACL", "LIST") == users

    path.write_text("user carl on\nuser dora +nothing\n")
    assert f"{path}:2:" in client("ACL", "LOAD").text
    assert client("ACL", "LIST") == users
    server.stop()
    assert f'{path}:2: user "dora", rule "+nothing"' in server.start_fails()


@pytest.mark.parametrize("default_rules", [[], ["-flushall"]])
def test_config_rewrite_keeps_users(start_server, tmp_path, default_rules):
    path = tmp_path / "holdfast.conf"
    path.write_text("user ann on >pw +ping\n")
    server = start_server(config=path)
    client = server.client()
    client.must("ACL", "SETUSER", "bob", "on", ">pw", "(+get ~a*)")
    client.must("ACL", "SETUSER", "default", *default_rules)
    users = client("ACL", "LIST")
    client.must("CONFIG", "REWRITE")
    client = server.restart().client()
    assert client("ACL", "LIST") == users
    assert client.pipeline([["AUTH", "ann", "pw"], ["PING"]]) == [OK, Status("PONG")]
