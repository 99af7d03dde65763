"""A script takes only the shards that its code can reach, and all of them if that is unclear."""

import hashlib
import itertools
import random
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import OK, encode, is_error, slot_of, wait_until


def key_on(shard, form="k{}"):
    return next(k for n in itertools.count() if slot_of(k := form.format(n)) % 4 == shard)


KEYS = [key_on(shard) for shard in range(4)]
NEAR, FAR = KEYS[:2]
TAGGED = key_on(0, "{{t{}}}")
# So many requests are not worth running on their connection's thread.
PADDING = [["GET", f"other{number}"] for number in range(100)]
SPIN = "redis.log(redis.LOG_WARNING, 'spinning') while os.clock() >= 0 do end "

# Each is called with the key TAGGED, and the arguments GET and NEAR.
CONFINED = [
    "return redis.call('GET', KEYS[1])",
    "local key, call = KEYS[1], redis.call return call('INCR', key), server.pcall('TIME')",
    "for i = 1, #KEYS do redis.call('DEL', KEYS[i]) end",
    "for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ARGV[1]) end",
    "return redis.call('MGET', unpack(KEYS)), redis.call('HSET', KEYS[1], unpack(ARGV))",
    "local function get(key) return redis.call('GET', key) end return get(KEYS[1])",
    "local function call(...) return redis.call(...) end return call('MSET', KEYS[1], #ARGV)",
    "return pcall(redis.call, ARGV[3] and 'LPOP' or 'RPOP', KEYS[1])",
    "redis.call('GET', 'rate:' .. KEYS[1] .. ':count') redis.call('GET', ARGV[2])",
    "redis.call('GET', KEYS[1] .. ':' .. redis.call('INCR', KEYS[1]))",
    f"redis.call('XGROUP', 'CREATE', '{NEAR}', 'g', 0) redis.call('PUBLISH', 'c', 'm')",
    "redis.call('ZUNIONSTORE', KEYS[1], 2, KEYS[1], ARGV[2], 'WEIGHTS', 1, os.clock())",
    "return redis.call(ARGV[1], KEYS[1])",
]

# Each is called with the key NEAR and the argument FAR, and returns the value of FAR. `far` is that
# name too, but only a run can tell.
REACHING = [
    "return redis.call('GET', far)",
    "return redis.call('GET', ARGV[1])",
    "return redis.call('GET', ARGV[#ARGV])",
    "return redis.call('MGET', KEYS[1], unpack(ARGV))[2]",
    f"return redis.call('GET', '{FAR[0]}' .. {FAR[1:]})",
    f"return redis.call('GET', '{FAR[0]}' .. far:sub(2))",
    "return redis.call(('get'):upper(), far)",
    "KEYS[1] = far return redis.call('GET', KEYS[1])",
    "table.insert(KEYS, 1, far) return redis.call('GET', KEYS[1])",
    "local t = select(1, KEYS) t[1] = far return redis.call('GET', KEYS[1])",
    "setmetatable(KEYS, {__index = {0, far}}) return redis.call('GET', KEYS[2])",
    "local k = KEYS[1] for i = 1, 2 do local v = redis.call('GET', k) k = far "
    "if i == 2 then return v end end",
    "local k = KEYS[1] local function set() k = far end set() return redis.call('GET', k)",
    "local k = KEYS[1] local function get() return redis.call('GET', k) end k = far return get()",
    "local k = KEYS[1] string.gsub('a', '.', function() k = far end) return redis.call('GET', k)",
    "local function get(k) return redis.call('GET', k) end get(KEYS[1]) return get(far)",
    "local function get(...) return redis.call('GET', arg[1]) end return get(far)",
    "local function f(n, ...) if n > 0 then return f(n - 1, KEYS[1], ...) end "
    "return redis.call('MGET', ...) end return f(99, far)[100]",
    "return coroutine.wrap(function(k) return redis.call('GET', k) end)(far)",
    "return select(2, pcall(pcall, pcall, redis.call, 'GET', far)) and redis.call('GET', far)",
    "local _, call = pcall(error, {redis.call}) return call[1]('GET', far)",
    "return _G['red' .. 'is'].call('GET', far)",
    "return redis[('CALL'):lower()]('GET', far)",
    "return rawget(redis, 'call')('GET', far)",
    "for name, f in pairs(redis) do if name == 'call' then return f('GET', far) end end",
    "return next({[redis.call] = 1})('GET', far)",
    "return loadstring('return redis.call(...)')('GET', far)",
    "return setmetatable({}, {__add = function(_, r) return r.call('GET', far) end}) + redis",
    "local t = setmetatable({}, {__concat = function() return far end}) "
    f"return redis.call('GET', '{TAGGED}' .. t)",
    "return redis.call('GET', redis.call('KEYS', far)[1])",
    f"return redis.call('DBSIZE') == 2 and '{FAR}'",
    "redis.call('RPUSH', KEYS[1], far:sub(2)) local v = redis.call('SORT', KEYS[1], 'GET', 'k*') "
    "redis.call('DEL', KEYS[1]) return v[1]",
]


def library(body, before=""):
    register = f"redis.register_function('f', function(KEYS, ARGV) {body} end)"
    return f"#!lua name=l\n{before} {register}"


@pytest.fixture
def server(start_server):
    # An entry of the log would wait for every shard.
    return start_server("--threads", 4, "--appendonly", "no", "--busy-reply-threshold", 0)


def start_spinning(server, *request):
    runner = server.client()
    before = server.log().count("spinning")
    runner.send(*request)
    wait_until(lambda: server.log().count("spinning") > before)
    return runner


def kill(client, runner, kind="SCRIPT"):
    wait_until(lambda: client(kind, "KILL") == OK)
    assert is_error(runner.read(), "ERR Script killed")


@pytest.mark.parametrize("way", ["EVAL", "EVALSHA", "FCALL"])
def test_a_slow_script_leaves_the_other_shards_free(server, client, way):
    others = [server.client() for _ in range(8)]
    for body in CONFINED:
        name = script = SPIN + body
        if way == "EVALSHA":
            name = client.must("SCRIPT", "LOAD", script)
        elif way == "FCALL":
            client.must("FUNCTION", "LOAD", "REPLACE", library(script))
            name = "f"
        runner = start_spinning(server, way, name, 1, TAGGED, "GET", NEAR)
        for other, key in itertools.product(others, KEYS[1:]):
            assert other("SET", key, body) == OK
            assert other("EVAL", CONFINED[0], 1, key) == body.encode()
        kill(client, runner, "FUNCTION" if way == "FCALL" else "SCRIPT")


def test_a_slow_script_holds_up_no_read_on_a_node_with_a_log(start_server):
    server = start_server("--busy-reply-threshold", 0)
    client = server.client()
    client.must("SET", FAR, "v")
    runner = start_spinning(server, "EVAL", SPIN, 1, NEAR)
    for reader in (server.client() for _ in range(100)):
        assert reader("GET", FAR) == b"v"
    kill(client, runner)


def test_the_scripts_of_one_pipeline_run_side_by_side(server, client):
    runner = server.client()
    requests = [["EVAL", SPIN, 1, key, *range(50)] for key in KEYS]
    runner.send_raw(b"".join(encode(*request) for request in requests))
    wait_until(lambda: server.log().count("spinning") == len(KEYS))
    wait_until(lambda: client("SCRIPT", "KILL") and select.select([runner.socket], [], [], 0)[0])
    assert all(is_error(runner.read(), "ERR Script killed") for _ in KEYS)


def test_a_user_may_change_while_its_scripts_run_on_several_shards(server, client):
    client.must("ACL", "SETUSER", "app", "on", "nopass", "+@all", f"~{NEAR}", f"~{FAR}")
    user = server.client()
    user.must("AUTH", "app", "any")
    requests = [["EVAL", "return redis.call('INCR', ARGV[1])", 0, key] for key in KEYS] * 8
    for turn in range(100):
        client.send("ACL", "SETUSER", "app", f"~other{turn}")
        replies = user.pipeline(requests)
        assert client.read() == OK
        assert [is_error(reply, "ERR ACL failure") for reply in replies] == [0, 0, 1, 1] * 8
    assert client("MGET", *KEYS) == [b"800", b"800", None, None]


def test_a_script_that_comes_again_is_read_even_among_many_new_ones(server, client):
    script = f"if ARGV[1] then {SPIN} end"
    runner = server.client()
    for source in [*(f"return {number}" for number in range(200)), script]:
        runner.must("EVAL", source, 1, NEAR)
    runner.send("EVAL", script, 1, NEAR, "spin")
    wait_until(lambda: "spinning" in server.log())
    assert client("GET", FAR) is None
    kill(client, runner)


def test_what_waits_for_a_slow_script_holds_no_other_shard(server, client):
    runner = start_spinning(server, "EVAL", SPIN, 1, NEAR)
    wait_until(lambda: is_error(client("FUNCTION", "KILL"), "BUSY"))  # It counts as slow.
    counter = server.client()
    counter.send("DBSIZE")
    for _ in range(200):
        assert client("GET", FAR) is None
    assert not select.select([counter.socket], [], [], 0)[0]
    kill(client, runner)
    assert counter.read() == 0


@pytest.mark.parametrize("way", ["EVAL", "FCALL", "MULTI"])
def test_a_script_may_use_keys_that_it_does_not_declare(client, way):
    client.must("MSET", FAR, FAR, "one more", "")
    for body in REACHING:
        script = f"local far = ARGV[1]:lower() {body}"
        request = ["EVAL", script, 1, NEAR, FAR]
        if way == "FCALL":
            client.must("FUNCTION", "LOAD", "REPLACE", library(script))
            request[:2] = "FCALL", "f"
        if way == "MULTI":
            assert [client(*each) for each in (["MULTI"], request, ["EXEC"])][2] == [FAR.encode()]
        else:
            assert client(*request) == FAR.encode(), body


def random_script(dice):
    """Passes names, tables and functions around, and reads whatever it ends up with."""

    def value(depth):
        forms = ["a", "b", "c", "KEYS[1]", "KEYS[1]", "KEYS", "ARGV[1]", "far", "get", f"'{FAR}'"]
        if depth > 0:
            forms += ["@[1]", "{@}", "{@, @}", "@ and @", "@ or @", "@ .. @", "@(@)", "@(@, @)"]
            forms += ["unpack(@)", "select(1, @)", "function(a, b) # return @ end", "redis.call"]
            forms += ["function(...) local a, b = ... return @, ... end", "select(2, pcall(@, @))"]
        return f"({fill(dice.choice(forms), depth - 1)})"

    def statement(depth):
        forms = ["a = @", "b = @", "c = @", "local a = @", "a, b = @, @", "get(@)", "get(@)"]
        forms += ["pcall(get, @)", "local t = @ if type(t) == 'table' then t[1] = @ end"]
        if depth > 0:
            forms += ["if @ then # else # end", "for i = 1, 2 do # # end", "do # # end"]
            forms += ["for _, b in pairs({@}) do # end", "pcall(function() # # end)"]
            forms += ["local a, b = pcall(@, @) #", "for i = 1, 2 do # if @ then break end # end"]
        return fill(dice.choice(forms), depth - 1).removesuffix(";") + ";"

    def fill(form, depth):
        return "".join({"@": value, "#": statement}.get(c, lambda _, c=c: c)(depth) for c in form)

    return (
        "local far, a, b, c = ARGV[1]:lower(), KEYS[1], KEYS[1], KEYS "
        "local function get(key) return redis.call('GET', key) end "
    ) + fill("####", 2)


def test_random_scripts_get_every_shard_that_they_reach(client):
    dice = random.Random(16)
    for _ in range(3000):
        client.must("EVAL", "return 1", 0)  # In a long series of new scripts, none would be read.
        script = random_script(dice)
        reply = client("EVAL", script, 1, NEAR, FAR)
        assert not is_error(reply, "ERR Error compiling"), script
    stats = client.info("commandstats")["cmdstat_get"]
    assert ",rejected_calls=0," in stats and not stats.startswith("calls=0,")


@pytest.mark.parametrize(
    ("before", "count"),
    [
        ("local n = 0", "n = n + 1 return n"),
        ("local t = {n = 0}", "t.n = t.n + 1 return t.n"),
        ("local t = {}", "table.insert(t, 1) return #t"),
        ("local f = (function(n) return function() n = n + 1 return n end end)(0)", "return f()"),
    ],
)
def test_a_library_has_one_state_whatever_the_keys(client, before, count):
    client.must("FUNCTION", "LOAD", library(count, before))
    assert [client("FCALL", "f", 1, key) for key in KEYS] == [1, 2, 3, 4]


def test_a_pipeline_of_scripts_keeps_its_order(server, client):
    listener = server.client()
    listener.must("SUBSCRIBE", "news")
    publish = "return redis.call('PUBLISH', 'news', KEYS[1])"
    client.pipeline([["EVAL", publish, 1, key] for key in KEYS * 8] + PADDING)
    assert [listener.read()[2].decode() for _ in KEYS * 8] == KEYS * 8

    read_far = "return redis.call('GET', ARGV[1]:lower())"
    steps = [["INCR", FAR], ["EVAL", read_far, 1, NEAR, FAR], ["EVAL", CONFINED[0], 1, FAR]]
    expected = [reply for n in range(1, 9) for reply in (n, b"%d" % n, b"%d" % n)]
    assert client.pipeline(steps * 8 + PADDING)[:24] == expected


def test_a_function_may_be_replaced_by_one_that_reaches_further(server, client):
    versions = [library(f"return redis.call('INCR', {key})") for key in ("KEYS[1]", "ARGV[1]")]
    client.must("FUNCTION", "LOAD", versions[0])

    def call(caller):
        requests = [["FCALL", "f", 1, *pair] for pair in itertools.permutations(KEYS, 2)] * 3
        sizes = (1, len(requests)) * 100
        return [reply for size in sizes for reply in caller.pipeline(requests[:size])]

    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(call, server.client()) for _ in range(3)]
        for version in itertools.cycle(versions):
            client.must("FUNCTION", "LOAD", "REPLACE", version)
            if all(each.done() for each in calls):
                break
    replies = [reply for each in calls for reply in each.result()]
    assert not list(filter(is_error, replies))
    assert sum(int(value or 0) for value in client("MGET", *KEYS)) == len(replies)


def test_a_replica_calls_the_function_that_was_loaded_last(group):
    primary, replica = group.primary().client(), group.replicas()[0].client()
    for number in range(20):
        primary.must(
            "FUNCTION",
            "LOAD",
            "REPLACE",
            "#!lua name=l\nredis.register_function{function_name = 'f', flags = {'no-writes'}, "
            f"callback = function() return {number} end}}",
        )
        assert primary("WAIT", 2, 0) == 2
        assert [replica("FCALL_RO", "f", 1, key) for key in KEYS] == [number] * 4


def test_a_new_primary_calls_the_function_that_was_loaded_last(group):
    first, others = group.primary(), group.replicas()
    for version in ("old", "new"):
        first.client().must("FUNCTION", "LOAD", "REPLACE", library(f"return '{version}'"))
    first.kill()
    primary = group.primary(among=others)
    assert [primary.client()("FCALL", "f", 1, key) for key in KEYS] == [b"new"] * 4


def test_a_script_in_use_on_one_shard_stays_known_to_the_others(client):
    sha = hashlib.sha1(CONFINED[0].encode()).hexdigest()
    client.must("EVAL", CONFINED[0], 1, NEAR)
    for number in range(600):
        client.must("EVAL", f"return {number}", 1, FAR)
        client.must("EVALSHA", sha, 1, NEAR)
    assert client("SCRIPT", "EXISTS", sha) == [1]
    assert [client("EVALSHA", sha, 1, key) for key in KEYS] == [None] * 4
