"""The scripts and functions that workloads call."""

import hashlib

_READ = "return redis.call('GET', KEYS[1])"
_SWAP = "local old = redis.call('GET', KEYS[1]) redis.call('SET', KEYS[1], ARGV[1]) return #old"
_LEASE = "local token = redis.call('CACHE.GET', KEYS[1])[3] return "

SCRIPTS = {
    "read-script": _READ,
    "swap-script": _SWAP,
    "pattern-script": """
        local text, words = redis.call('GET', KEYS[1]), 0
        for _ in string.gmatch(text, '%a%a%a%a') do words = words + 1 end
        return words + #string.gsub(text, '%d+', '<%0>') + #string.match(text, '^(%d+)%a*$')
    """,
    "json-script": """
        local record = {id = 7, text = redis.call('GET', KEYS[1]), tags = {'a', 'b'}, score = 1.5}
        return #cmsgpack.pack(cjson.decode(cjson.encode(record)))
    """,
    "window-script": """
        local calls = redis.call('INCR', KEYS[1])
        if calls == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
        return calls <= tonumber(ARGV[2]) and 1 or 0
    """,
    "bucket-script": """
        local time = redis.call('TIME')
        local now = time[1] * 1000 + math.floor(time[2] / 1000)
        local old = redis.call('HMGET', KEYS[1], 'tokens', 'at')
        local tokens = math.min(100, (tonumber(old[1]) or 100) + (now - (old[2] or now)) / 10)
        redis.call('HSET', KEYS[1], 'tokens', math.max(tokens - 1, 0), 'at', now)
        redis.call('PEXPIRE', KEYS[1], 60000)
        return tokens >= 1 and 1 or 0
    """,
    "fill-script": _LEASE + "redis.call('CACHE.FILL', KEYS[1], token, ARGV[1])",
    "absent-script": _LEASE + "redis.call('CACHE.ABSENT', KEYS[1], token, 'PX', 1000)",
    "abandon-script": _LEASE + "redis.call('CACHE.ABANDON', KEYS[1], token)",
    "guard-script": """
        redis.call('LOCK.GUARD', KEYS[1], redis.call('LOCK.ACQUIRE', KEYS[1], 'owner', 30000))
        return redis.call('LOCK.RELEASE', KEYS[1], 'owner')
    """,
}
DIGESTS = {name: hashlib.sha1(text.encode()).hexdigest() for name, text in SCRIPTS.items()}

LIBRARY = f"""#!lua name=bench
redis.register_function('swap', function(KEYS, ARGV) {_SWAP} end)
redis.register_function{{
    function_name = 'read', flags = {{'no-writes'}}, callback = function(KEYS) {_READ} end}}
"""
