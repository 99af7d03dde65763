"""What a script cannot reach, change or exhaust."""

import pytest

from harness import is_error, wait_until

READ_ONLY = "Attempt to modify a readonly table"
ABSENT = "io require module package dofile loadfile print debug setfenv getfenv newproxy"
CHANGES = [
    "leak = 1",
    "_G.leak = 1",
    "redis = nil",
    "redis.call = nil",
    "server.call = nil",
    "string.rep = nil",
    "cjson.encode = nil",
    "rawset(_G, 'leak', 1)",
    "rawset(math, 'floor', 1)",
    "rawset(rawget(_G, 'math'), 'floor', 1)",
    "table.insert(string, 1)",
    "table.insert(_G, 1, 1)",
    "setmetatable(_G, nil)",
    "setmetatable(string, {})",
    "getmetatable(_G).__index = {}",
    "getmetatable('').__index = {}",
    "getmetatable('').__index.rep = nil",
    "rawset(getmetatable(''), '__index', {})",
    "select(2, pairs(string)).rep = nil",
    "loadstring('leak = 1')()",
    "coroutine.wrap(function() leak = 1 end)()",
    "coroutine.wrap(function() loadstring('leak = 1')() end)()",
]

# Tries to write to every table that it can reach, by every means, and returns how many it saw.
CRAWL = """
local seen, count = {[KEYS] = true, [ARGV] = true}, 0
local function visit(value)
  if type(value) ~= 'table' or seen[value] then return end
  seen[value], count = true, count + 1
  assert(not pcall(function() value.leak = 1 end))
  assert(not pcall(rawset, value, 'leak', 1))
  assert(not pcall(table.insert, value, 1))
  assert(not pcall(setmetatable, value, {}))
  visit(getmetatable(value))
  for key, field in pairs(value) do visit(field) visit(rawget(value, key)) end
  for _, field in next, value do visit(field) end
  table.foreach(value, function(_, field) visit(field) end)
end
visit(_G) visit(getmetatable(''))
return count
"""

DOUBLING = "local t = {string.rep('x', 1000)} for i = 1, 60 do t = {t, t} end "
GREEDY = [
    "return string.rep('x', 2^30)",
    "local s = 'x' while true do s = s .. s end",
    "local t = {} for i = 1, 1e9 do t[i] = {} end",
    "local t = {} for i = 1, 1e9 do t[i] = coroutine.create(function() end) end",
    "load(function() return string.rep(' ', 1e4) end)",
    DOUBLING + "return t",
    DOUBLING + "return cjson.encode(t)",
    "local t = {} for i = 1, 15 do t = {t, t, t, t, t, t, t, t} end return cmsgpack.pack(t)",
    "cjson.encode_sparse_array(false, 0) return cjson.encode({[2^30] = 1})",
    "return cjson.decode('[' .. string.rep('[],', 2e5) .. '1]')",
    "return cmsgpack.unpack('\\221\\255\\255\\255\\255' .. string.rep('\\144', 2e5))",
    "redis.call('SETRANGE', 'big', 5e6, 'x') return #redis.call('GET', 'big')",
]
DEEP = [
    "local function f() return 1 + f() end return f()",
    "local function f() return coroutine.wrap(f)() end return f()",
    "local function f() return string.gsub('a', 'a', f) end return f()",
    "return assert(loadstring('return ' .. string.rep('(', 1e5)))",
    "return string.find(string.rep('a', 3e5), string.rep('.?', 3e5))",
    "return cjson.decode(string.rep('[', 1e5))",
    "cjson.decode_max_depth(2^30) return cjson.decode(string.rep('[', 1e6))",
    "cjson.encode_max_depth(2^30) local t = {} t[1] = t return cjson.encode(t)",
    "return cmsgpack.unpack(string.rep('\\145', 1e6))",
    "return cmsgpack.unpack(string.rep('\\1', 1e6))",
    "return struct.unpack(string.rep('b', 1e5), string.rep('x', 1e5))",
    "return unpack({}, -2^31, 2^31 - 1)",
]


def test_files_and_the_os_are_out_of_reach(client):
    for name in ABSENT.split():
        assert f"nonexistent global variable '{name}'" in client("EVAL", f"return {name}", 0).text
    assert client("EVAL", "return {next(os), (next(os, 'clock'))}", 0) == [b"clock"]


def test_bytecode_does_not_load(client):
    dump = "string.dump(function() return 1 end)"
    refused = b"bytecode cannot be loaded"
    assert client("EVAL", f"return select(2, loadstring({dump}))", 0) == refused
    reader = (
        f"local code = {{{dump}}} return select(2, load(function() return table.remove(code) end))"
    )
    assert client("EVAL", reader, 0) == refused
    bytecode = client("EVAL", f"return {dump}", 0)
    assert refused.decode() in client("EVAL", bytecode, 0).text
    assert is_error(client("FUNCTION", "LOAD", b"#!lua name=l\n" + bytecode))


def test_globals_and_libraries_cannot_be_changed(client):
    for script in CHANGES:
        assert READ_ONLY in client("EVAL", script, 0).text, script
    assert client("EVAL", CRAWL, 0) >= 13


def test_settings_last_for_one_script(client):
    change = """cjson.encode_number_precision(3) cjson.encode_sparse_array(true)
        cjson.encode_max_depth(2) cjson.encode_max_depth(1) cjson.encode_invalid_numbers('null')
        collectgarbage('setpause', 1e6) math.randomseed(1) redis.setresp(3)
        error(cjson.encode(1/3) .. cjson.encode(0/0), 0)"""
    observe = """return {cjson.encode({{1/3}}), (pcall(cjson.encode, {[100] = 1})),
        (pcall(cjson.encode, 0/0)), collectgarbage('setpause', 200), redis.call('GET', 'absent')}"""
    expected = [b"[[0.33333333333333]]", None, None, 200, None]
    draws = set()
    for _ in range(3):
        assert is_error(client("EVAL", change, 0), "ERR 0.333null")
        draws.add(client("EVAL", "return tostring(math.random())", 0))
        assert client("EVAL", observe, 0) == expected
    assert len(draws) == 3


@pytest.fixture
def small(start_server):
    return start_server("--lua-memory-limit", "4mb").client()


def test_memory_is_bounded_and_comes_back(small):
    for script in GREEDY:
        assert "lua-memory-limit" in small("EVAL", script, 0).text, script
        assert int(small.info("memory")["used_memory_lua"]) < 3 << 20, script
        assert small("EVAL", "return #string.rep('x', 5e5)", 0) == 500_000, script


def test_a_flush_gives_back_what_a_large_script_took(client):
    at_start = int(client.info("memory")["used_memory_lua"])
    client.must("EVAL", "local t = {} for i = 1, 1e5 do t[i] = tostring(i) end", 0)
    client.must("SCRIPT", "FLUSH")
    assert int(client.info("memory")["used_memory_lua"]) < 1.5 * at_start


def test_garbage_does_not_count_against_the_limit(small):
    script = """local kept = {} for i = 1, 250 do kept[i] = string.rep('x', 1e4) .. i end
        for i = 1, 2e5 do local garbage = {i} end return #kept"""
    assert small("EVAL", script, 0) == 250


def test_resuming_a_coroutine_at_the_limit_is_an_error(small):
    script = """local many, hoard = {}, nil
        for i = 1, 7000 do many[i] = i end
        local resume = coroutine.wrap(function(...) end)
        local function fill() while true do hoard = {hoard, unpack(many, 1, 100)} end end
        local function hold(...) pcall(fill) return pcall(resume, ...) end
        return (hold(unpack(many)))"""
    assert small("EVAL", script, 0) is None
    assert small("EVAL", "return 1", 0) == 1


def test_large_scripts_do_not_fill_the_cache(small):
    for number in range(100):
        assert small("EVAL", f"return #'{'x' * 100_000}{number:03}'", 0) == 100_003


def test_deep_nesting_is_an_error(client):
    for script in DEEP:
        assert is_error(client("EVAL", script, 0), "ERR"), script
    client.send("EVAL", "local t = {} t[1] = t return t", 0)
    received = b""
    while not received.endswith(b"-ERR reached lua stack limit\r\n"):
        received += client.socket.recv(65536)
    assert received.count(b"*1\r\n") == 1000


def test_a_script_logs_only_one_line(server, client):
    client.must("EVAL", "redis.log(redis.LOG_WARNING, 'first\\nsecond\\27[0m', 3)", 0)
    wait_until(lambda: "Script: first second [0m 3\n" in server.log())
