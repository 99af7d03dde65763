"""What a workload runs on, and the shorthand in which its requests are written."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    keys: int  # Of each million that --keys asks for.
    elements: int = 1  # In each key.
    value: int = 64  # Bytes.
    connections: int = 50


@dataclass(frozen=True)
class Data:
    each_element: str  # The request that adds one.
    small: Size
    large: Size | None
    each_key: str = ""  # Sent when the elements are there.


def _large(keys: int, elements: int = 1, value: int = 64) -> Size:
    return Size(keys, elements, value, connections=10)


def _collections(each_element: str, each_key: str = "") -> Data:
    return Data(each_element, Size(5000, 10), _large(50, 1000), each_key)


_KEYS = Size(50_000)
STRINGS = Data("SET key value", _KEYS, _large(1000, value=16_384))
TEXTS = Data("SET key value", _KEYS, _large(1000, value=1000))
EXPIRING = Data("SET key value EX 86400", _KEYS, STRINGS.large)
FEW_STRINGS = Data("SET key value", Size(100), _large(10_000))
COUNTERS = Data("SET key 1{0/}", _KEYS, None)
BITMAPS = Data("SET key value", _KEYS, _large(10, value=1 << 20))
SKETCHES = Data("PFADD key {0}", Size(5000, 10), _large(10, 10_000))
HASHES = _collections("HSET key member value")
EXPIRING_HASHES = _collections("HSETEX key EX 86400 FIELDS 1 member value")
NUMBER_HASHES = _collections("HSET key member number")
LISTS = _collections("RPUSH key value")
NUMBER_LISTS = _collections("RPUSH key number")
SETS = _collections("SADD key member")
# Two of these have half of their members in common.
MIXED_SETS = Data("SADD key member own:{0}", Size(5000, 5), _large(50, 500))
INTEGER_SETS = _collections("SADD key number")
SORTED_SETS = _collections("ZADD key number member")
MIXED_SORTED_SETS = Data("ZADD key number member 0.{0} own:{0}", Size(5000, 5), _large(50, 500))
WORD_LISTS = _collections("ZADD key 0 member")
PLACES = _collections("GEOADD key 13.{0%} 52.{0%} member")
STREAMS = _collections("XADD key id field value", "XGROUP CREATE key group 0")
READ_STREAMS = _collections(
    STREAMS.each_element, f"{STREAMS.each_key} ; XREADGROUP GROUP group reader STREAMS key >"
)
FILTERS = _collections("BF.ADD key member")
RECORDS = Data(
    "SET key value ; HSET hash:{0/} member value ; ZADD board:{0/} number member",
    Size(2000, 10, 256),
    None,
)

_SHORTHAND = {
    "key": "key:{0/}",
    "key2": "key:{1/}",
    "key3": "key:{2/}",
    "spare": "spare:{0/}",  # A name that is free at the start.
    "value": "{0=}",
    "member": "member:{0%}",
    "member2": "member:{1%}",
    "number": "1{0%}",
    "id": "1{0%}-0",
    "next": "1{0#}-0",  # An ID for a new entry.
    "ten-keys": " ".join(f"key:{{{n}/}}" for n in range(10)),
    "ten-pairs": " ".join(f"key:{{{n}/}} {{{n}=}}" for n in range(10)),
    "five-members": " ".join(f"member:{{{n}%}}" for n in range(5)),
    "five-fields": " ".join(f"member:{{{n}%}} {{{n}=}}" for n in range(5)),
}


def spelt_out(requests: str, size: Size, more: dict[str, str]) -> str:
    """In the notation of `holdfast-load --help`. `more` has the words that only a run knows."""
    words = _SHORTHAND | more
    words["count"] = str(size.elements)
    words["middle"] = str(size.elements // 2)
    words["middle-id"] = f"1{size.elements // 2:0{len(str(size.elements - 1))}}-0"
    return re.sub(r"\S+", lambda word: words.get(word[0], word[0]), requests)
