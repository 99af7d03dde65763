"""Corners of the Lua API, each compared with a real Redis, error texts included."""

from pathlib import Path

import pytest

from harness import OK, Error, is_error

SCRIPTS = (Path(__file__).parent / "same_as_redis.lua").read_text().splitlines()[1:]
SHEBANGS = [
    "#!lua\nerror('x')",
    "#!\n",
    '#!lua flags="a\n',
    "#!LUA\n",
    "#!lua flags=\nreturn 1",
    "#!lua flags=no-writes,\nreturn 1",
    "#!lua flags=no-writes\nreturn redis.pcall('publish', 'channel', 'text')",
    "#!lua name=a\n",
]
HEADERS = ["x", "#!lua", "#!lua\n", "#!x name=a\n", "#!lua name=a name=b\n", "#!lua a=b\n"]
HEADERS += ["#!lua name=a-b\n", '#!LUA NAME="a"\n']
LIBRARY_BODIES = [
    "(",
    "a = 1",
    "return math",
    "redis.call('ping')",
    "redis.register_function()",
    "redis.register_function('a')",
    "redis.register_function({}, 1)",
    "redis.register_function('a', 1)",
    "redis.register_function('a b', function() end)",
    "for i = 1, 2 do redis.register_function('a', function() end) end",
    "redis.register_function{function_name = 'a'}",
    "redis.register_function{callback = function() end}",
    "redis.register_function{function_name = {}}",
    "redis.register_function{description = {}}",
    "redis.register_function{callback = 1}",
    "redis.register_function{flags = 1}",
    "redis.register_function{flags = {'x'}}",
    "redis.register_function{other = 1}",
    "redis.register_function('f', function() error('x') end)",
    "redis.register_function('F', function() return KEYS end)",
    "local r = redis r.register_function('f', function() r.register_function('g', r.log) end)",
]


def requests():
    yield from (["EVAL", script, 0] for script in SCRIPTS + SHEBANGS)
    yield from (["FUNCTION", "LOAD", header] for header in HEADERS)
    for body in LIBRARY_BODIES:
        yield ["FUNCTION", "LOAD", "REPLACE", f"#!lua name=l\n{body}"]
        yield ["FCALL", "f", 0]
    yield ["FUNCTION", "LIST", "WITHCODE"]
    yield ["FUNCTION", "STATS"]
    yield ["FUNCTION", "RESTORE", "damaged"]
    yield ["FUNCTION", "RESTORE", "damaged", "other"]


@pytest.mark.parametrize("protocol", [2, 3])
def test_scripts_reply_as_in_redis(server, redis_server, protocol):
    ours, theirs = server.client(protocol), redis_server.client(protocol)
    replies = [(request, ours(*request), theirs(*request)) for request in requests()]
    assert not "\n".join(f"{request}\n  {a}\n  {b}" for request, a, b in replies if a != b)


def test_permissions_hold_inside_scripts_as_in_redis(server, redis_server):
    def replies(client):
        client.must("ACL", "SETUSER", "ann", "on", "nopass", "+@scripting", "+set", "~mine*")
        client.must("AUTH", "ann", "any")
        return [
            client("EVAL", f"return redis.{function}(unpack(ARGV))", 0, *request.split())
            for function in ("call", "pcall", "acl_check_cmd")
            for request in ("SET mine 1", "SET other 1", "GET mine")
        ]

    assert replies(server.client()) == replies(redis_server.client())


def test_the_api_is_also_called_server(client):
    assert client("EVAL", "return server.call('SET', 'k', server.sha1hex(''))", 0) == OK
    assert client("GET", "k") == b"da39a3ee5e6b4b0d3255bfef95601890afd80709"


def test_select_in_a_script_leaves_the_caller_in_its_database(client):
    script = "redis.call('SELECT', 1) redis.call('SET', 'k', 'v') error('then fails')"
    assert is_error(client("EVAL", script, 0))
    assert client.pipeline([["GET", "k"], ["SELECT", 1], ["GET", "k"]]) == [None, OK, b"v"]


def test_the_memory_limit_refuses_only_the_first_write(client):
    grow = "return redis.call('SET', 'k', 'v')"
    client.must("SET", "old", "v")
    client.must("CONFIG", "SET", "maxmemory", 1)
    assert is_error(client("EVAL", grow, 0), "OOM")
    assert is_error(client("EVAL", "#!lua\nreturn 1", 0), "OOM")
    assert client("EVAL", "#!lua flags=no-writes\nreturn 1", 0) == 1
    assert client("EVAL", f"redis.call('DEL', 'old') {grow}", 0) == OK
    assert client("EVAL", f"#!lua flags=allow-oom\n{grow}", 0) == OK


def test_writes_cannot_be_kept_from_the_log(client):
    assert client("EVAL", "redis.set_repl(redis.REPL_ALL)", 0) is None
    assert is_error(client("EVAL", "redis.set_repl(redis.REPL_NONE)", 0), "ERR Only REPL_ALL")


def test_eval_keeps_the_last_used_scripts_and_load_keeps_all(client):
    loaded = client("SCRIPT", "LOAD", "return 'loaded'")
    sha = "return redis.sha1hex(ARGV[1])"
    used, unused = (client("EVAL", sha, 0, f"return {n}") for n in (0, 1))
    client.pipeline(["EVAL", f"return {n}", 0] for n in range(400))
    assert client("EVALSHA", used.upper(), 0) == 0
    client.pipeline(["EVAL", f"return {n}", 0] for n in range(400, 800))
    assert client("SCRIPT", "EXISTS", loaded, used, unused) == [1, 1, 0]
    assert client.info("memory")["number_of_cached_scripts"] == "501"
    client.must("SCRIPT", "FLUSH")
    assert client("EVALSHA", loaded, 0) == Error("NOSCRIPT No matching script. Please use EVAL.")
