"""Scripts and functions that run other commands, and the libraries that they can call."""

import hashlib

from differential import Family, Keep
from differential.workload import background

family = Family()
family.generators += background.generators

SCRIPTS = (
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
    "local reply = redis.pcall(unpack(ARGV)) return {type(reply), reply}",
    "return {pcall(redis.call, unpack(ARGV))}",
    "redis.call('SELECT', 1) return redis.call(unpack(ARGV))",
    "redis.pcall(unpack(ARGV)) error('after the command')",
    "#!lua\nreturn redis.call(unpack(ARGV))",
    "#!lua flags=no-writes\nreturn redis.call(unpack(ARGV))",
)


def inner_command(d):
    return d.one(
        ["SET", d.key("string"), d.value()],
        ["GET", d.key("string")],
        ["MGET", d.keys("string")],
        ["INCRBY", d.key("string"), d.randint(-20, 20)],
        ["RPUSH", d.key("list"), d.many(d.member)],
        ["LPOP", d.key("list"), d.maybe(2)],
        ["LRANGE", d.key("list"), d.index(), d.index()],
        ["HSET", d.key("hash"), d.member(), d.value()],
        ["HMGET", d.key("hash"), d.many(d.member)],
        ["SADD", d.key("set"), d.many(d.member)],
        ["ZADD", d.key("zset"), d.score(), d.member()],
        ["ZSCORE", d.key("zset"), d.member()],
        ["ZRANGE", d.key("zset"), 0, -1, "WITHSCORES"],
        ["RENAME", d.key(), d.key()],
        ["DEL", d.keys()],
        ["TYPE", d.key()],
        [d.one("MULTI", "NOSUCH", "GET")],
    )


def keys_and_command(d):
    return [d.counted(d.keys(least=0)), inner_command(d)]


def sha(d):
    return hashlib.sha1(d.choice(SCRIPTS).encode()).hexdigest()


def library(d):
    """Each has one function, since Redis lists several in no fixed order."""
    flags = d.one("", "'no-writes'", "'allow-oom', 'allow-stale'")
    return (
        f"#!lua name=library{d.randrange(3)}\n"
        f"redis.register_function{{function_name='run{d.randrange(3)}', flags={{{flags}}},"
        "  callback=function(keys, args) return {#keys, redis.call(unpack(args))} end}"
    )


def lua_value(d, depth=0):
    """Lua source for a value. Tables have at most one named key, so that their order is fixed."""
    if depth < 3 and d.chance(0.4):
        items = ", ".join(lua_value(d, depth + 1) for _ in range(d.one(0, 1, 2, 3, 17 >> depth)))
        field = d.one("a", "ok", "err", "double", "big_number", "[5]", "[-1]")
        return d.one(f"{{{items}}}", f"{{{field}={lua_value(d, depth + 1)}}}")
    number = d.one(1, -1) * (2 ** d.randrange(63) - d.randrange(2))
    text = f"string.rep('a\\\\/', {d.one(0, 1, 10, 11, 85, 86)})"
    return str(d.one(number, number, d.randint(-99, 99) / 8, 0.1, text, "true", "false", "nil"))


def struct_script(d):
    numbers = ("b", "B", "h", "H", "i", "I3", "i8", "l", "L", "T", "f", "d")
    fields = d.many(lambda: d.one(*numbers, "s", "c2", "Bc0", "x", "<", ">", "!", "!2", " "))
    values = {"s": ["'ab'"], "c2": ["'abc'"], "Bc0": ["3", "'abc'"]}
    values |= {field: [str(d.one(d.randint(-300, 300), 2**40 + 5, 1.5))] for field in numbers}
    arguments = "".join(f", {value}" for field in fields for value in values.get(field, []))
    layout = "".join(fields)
    return (
        f"local packed = struct.pack('{layout}'{arguments}) "
        f"local cut = packed:sub({d.one(1, 1, 1, 2)}) "
        f"return {{packed, cmsgpack.pack(struct.unpack('{layout}', cut))}}"
    )


PATTERN_PARTS = (
    *(
        "a",
        "b",
        ".",
        "%a",
        "%D",
        "%s",
        "%W",
        "%z",
        "%.",
        "[ab]",
        "[^a-c]",
        "[]%d-]",
        "%b()",
        "%baa",
    ),
    *("*", "+", "-", "?", "(", ")", "()", "(.)", "(%w+)", "%1", "%2", "%f[%w]", "^", "$", "%", "["),
)
SEARCHES = (
    "return {ARGV[1]:find(ARGV[2], ARGV[3])}",
    "return {ARGV[1]:find(ARGV[2], ARGV[3], true)}",
    "return {ARGV[1]:match(ARGV[2], ARGV[3])}",
    "local all = {} for a, b in ARGV[1]:gmatch(ARGV[2]) do all[#all + 1] = {a, b} end return all",
    "return {ARGV[1]:gsub(ARGV[2], '<%0%%%1>')}",
    "return {ARGV[1]:gsub(ARGV[2], '%2%', ARGV[3])}",
    "return {ARGV[1]:gsub(ARGV[2], {a = 1, b = false, aa = {}})}",
    "return {ARGV[1]:gsub(ARGV[2], function(a, b) return b or a .. a end)}",
)


def search(d):
    text = "".join(d.choices("aaabbc1 .()]\0", k=d.randrange(10)))
    pattern = "".join(d.choices(PATTERN_PARTS, k=d.randrange(5)))
    return [d.choice(SEARCHES), 0, text, pattern, d.one(1, 1, 1, d.index())]


def library_script(d):
    value = lua_value(d)
    return d.one(
        f"return {value}",
        f"return cmsgpack.pack({value})",
        f"return cmsgpack.pack(cmsgpack.unpack(cmsgpack.pack({value})))",
        f"return {{cmsgpack.unpack_one(cmsgpack.pack({value}):sub(1, {d.randrange(12)}))}}",
        f"return cjson.encode({value})",
        f"return redis.call('ECHO', {value})",
        struct_script(d),
    )


family.add("EVAL", lambda d: [d.choice(SCRIPTS), keys_and_command(d)], weight=6)
family.add("EVAL_RO", lambda d: [d.choice(SCRIPTS), keys_and_command(d)])
family.add("EVAL", lambda d: [library_script(d), 0], weight=6)
family.add("EVAL", search, weight=6)
family.add(["EVALSHA", "EVALSHA_RO"], lambda d: [sha(d), keys_and_command(d)])
family.add("SCRIPT LOAD", lambda d: d.choice(SCRIPTS), weight=0.5)
family.add("SCRIPT EXISTS", lambda d: d.many(lambda: sha(d)), weight=0.5)
family.add("SCRIPT FLUSH", lambda d: d.maybe(d.one("SYNC", "ASYNC")), weight=0.1)
family.add(["FCALL", "FCALL_RO"], lambda d: [f"run{d.randrange(3)}", keys_and_command(d)], weight=2)
family.add("FUNCTION LOAD", lambda d: [d.maybe("REPLACE"), library(d)])
family.add("FUNCTION DELETE", lambda d: f"library{d.randrange(3)}", weight=0.3)
family.add("FUNCTION FLUSH", lambda d: d.maybe(d.one("SYNC", "ASYNC")), weight=0.1)
family.add(
    "FUNCTION LIST",
    lambda d: [Keep("LIBRARYNAME"), Keep(f"LIB*{d.randrange(3)}"), d.maybe("WITHCODE")],
    weight=0.5,
)
family.add(["FUNCTION STATS", "FUNCTION KILL", "SCRIPT KILL"], lambda d: [], weight=0.1)
