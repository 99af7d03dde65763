"""What the clients send, in the notation of `holdfast-load --help`."""

import hashlib
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Load:
    # Requests with their replies, chosen at random. Without those, any will do that is no error.
    exchanges: tuple[tuple[str, str | None], ...]
    pipeline: int = 32
    order: str = "uniform"
    closing: str | None = None
    flags: tuple[str, ...] = ()


def one(request: str, reply: str | None = ":") -> Load:
    return Load(((request, reply),))


def unpipelined(load: Load) -> Load:
    return replace(load, pipeline=1)


def _ten(word: str) -> str:
    return " ".join(word.replace("N", str(number)) for number in range(10))


GET = one("GET key:{0}", "$ {0=}")
HOT_GET = one("GET key:0000000000", "$ {0=}")
SET = one("SET key:{0} {0=}", "+OK")
SET_WITH_TTL = one("SET key:{0} {0=} EX 86400", "+OK")
SET_AND_WAIT = replace(SET, closing="WAIT 1 0")
MOSTLY_GET = Load(9 * GET.exchanges + SET.exchanges, order="skewed")
MGET = one("MGET " + _ten("key:{N}"), "* " + _ten("{N=}"))
INCR = one("INCR key:{0}")

# A tenth as many keys, of ten elements each. Lists grow from there.
HSET = one("HSET key:{0/} field:{0%} {0=}")
LPUSH = one("LPUSH key:{0/} {0=}")
SADD = one("SADD key:{0/} member:{0%}")
ZADD = one("ZADD key:{0/} {1} member:{0%}")
ZRANGE = one("ZRANGE key:{0/} 0 9", "* " + _ten("member:N"))

# One key, with an element for each item.
BIG_HSET = one("HSET big field:{0} {0=}")
BIG_RPUSH = one("RPUSH big {0=}")
BIG_SADD = one("SADD big member:{0}")
BIG_ZADD = one("ZADD big {1} member:{0}")

# The row puts each size of value in place of SIZE. Ten hashes grow side by side.
SIZED_SET = one("SET SIZE:{0} {0=}", "+OK")
SIZED_HSET = one("HSET SIZE:{0%} {0} {0=}")

# Takes a free lock, or else gives it back. Both happen equally often.
LOCK_SCRIPT = (
    "if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', 30000) then return 1 end "
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0"
)
EVALSHA = one(f"EVALSHA {hashlib.sha1(LOCK_SCRIPT.encode()).hexdigest()} 1 key:{{0}} owner:{{0}}")
