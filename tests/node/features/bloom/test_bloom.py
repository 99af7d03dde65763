"""Bloom filters, which a stock Redis lacks, so the replies here follow RedisBloom's docs."""

import random

from harness import OK, Boolean, Error, Map, Status, is_error


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def dump(client, key):
    chunks, iterator = [], 0
    while True:
        iterator, data = client.must("BF.SCANDUMP", key, iterator)
        if iterator == 0:
            return chunks
        chunks.append((iterator, data))


def test_items_are_added_once_and_found(client):
    assert client("BF.EXISTS", "f", "a") == 0
    assert client("BF.MEXISTS", "f", "a", "b") == [0, 0]
    assert client("BF.CARD", "f") == 0
    assert client("BF.ADD", "f", "a") == 1
    assert client("BF.MADD", "f", "a", "b", "b", "") == [0, 1, 0, 1]
    assert client("BF.INSERT", "f", "NOCREATE", "ITEMS", "b", "items") == [0, 1]
    assert client("BF.MEXISTS", "f", "a", "c", "") == [1, 0, 1]
    assert client("BF.CARD", "f") == 4
    assert client("TYPE", "f") == Status("MBbloom--")


def test_info_follows_the_growth_of_a_filter(client):
    assert client("BF.RESERVE", "f", 0.0001, 10, "expansion", 3) == OK
    client.must("BF.MADD", "f", *names("item", 41))
    info = client("BF.INFO", "f")
    assert {label.text: value for label, value in zip(info[::2], info[1::2], strict=True)} == {
        "Capacity": 10 + 30 + 90,
        "Size": client("BF.INFO", "f", "SIZE")[0],
        "Number of filters": 3,
        "Number of items inserted": 41,
        "Expansion rate": 3,
    }


def test_resp3_gets_booleans_and_maps(server):
    client = server.client(3)
    assert client("BF.ADD", "f", "a") == Boolean(True)
    assert client("BF.MEXISTS", "f", "a", "b") == [Boolean(True), Boolean(False)]
    assert client("BF.INFO", "f", "capacity") == Map([(Status("Capacity"), 100)])


def test_a_full_nonscaling_filter_refuses_only_new_items(client):
    full = Error("ERR non scaling filter is full")
    options = ["CAPACITY", 2, "ERROR", 0.0001, "NONSCALING"]
    assert client("BF.INSERT", "f", *options, "ITEMS", "a", "b", "c", "a") == [1, 1, full, 0]
    assert client("BF.ADD", "f", "c") == full
    assert client("BF.INFO", "f", "EXPANSION") == [None]


def test_bad_arguments_are_named_and_create_nothing(client):
    client.must("BF.RESERVE", "taken", 0.1, 10)
    client.must("SET", "text", "x")
    for command, error in {
        "BF.RESERVE f x 10": "ERR bad error rate",
        "BF.RESERVE f nan 10": "ERR bad error rate",
        "BF.RESERVE f 0 10": "ERR error rate must be",
        "BF.RESERVE f 1 10": "ERR error rate must be",
        "BF.RESERVE f 0.1 1.5": "ERR bad capacity",
        "BF.RESERVE f 0.1 0": "ERR capacity must be",
        "BF.RESERVE f 0.1 10 EXPANSION": "ERR no expansion",
        "BF.RESERVE f 0.1 10 EXPANSION -1": "ERR expansion must be",
        "BF.RESERVE f 0.1 10 EXPANSION 2 NONSCALING": "ERR Nonscaling filters cannot expand",
        "BF.RESERVE f 0.1 10 FAST": "ERR Unknown argument",
        "BF.RESERVE f 1e-9 1000000000": "ERR the capacity and error rate need a filter over",
        "BF.RESERVE taken 0.1 10": "ERR item exists",
        "BF.INSERT f NOCREATE ITEMS a": "ERR not found",
        "BF.INSERT f NOCREATE CAPACITY 5 ITEMS a": "ERR NOCREATE cannot",
        "BF.INSERT f CAPACITY 5": "ERR wrong number",
        "BF.INSERT f NONSCALING ITEMS": "ERR wrong number",
        "BF.INFO f": "ERR not found",
        "BF.INFO taken colour": "ERR Invalid information value",
        "BF.SCANDUMP f 0": "ERR not found",
        "BF.SCANDUMP taken x": "ERR Second argument must be numeric",
        "BF.LOADCHUNK f 9 abc": "ERR not found",
        "BF.LOADCHUNK f 1 abc": "ERR received bad data",
        "BF.LOADCHUNK taken 2 abc": "ERR invalid offset",
        "BF.LOADCHUNK taken 9223372036854775807 abc": "ERR invalid offset",
        "BF.RESERVE text 0.1 10": "WRONGTYPE",
        "BF.ADD text a": "WRONGTYPE",
        "BF.EXISTS text a": "WRONGTYPE",
        "BF.LOADCHUNK text 1 abc": "WRONGTYPE",
    }.items():
        assert is_error(client(*command.split()), error), command
    assert client("DBSIZE") == 2


def test_the_false_positive_rate_holds_after_much_growth(client):
    client.must("BF.RESERVE", "f", 0.02, 50)
    assert client.must("BF.MADD", "f", *names("in", 10_000)).count(0) < 200
    assert client.must("BF.MEXISTS", "f", *names("in", 10_000)).count(0) == 0
    assert client.must("BF.MEXISTS", "f", *names("out", 30_000)).count(1) <= 600


def test_a_dump_loads_as_an_equal_filter(client):
    client.must("BF.RESERVE", "small", 0.01, 20)
    client.must("BF.RESERVE", "large", 0.01, 2_000_000)
    for key in ("small", "large"):
        client.must("BF.MADD", key, *names("item", 500))
        chunks = dump(client, key)
        assert len(chunks) > 3
        for chunk in chunks:
            assert client("BF.LOADCHUNK", "copy", *chunk) == OK
        assert dump(client, "copy") == chunks
        assert client("BF.MEXISTS", "copy", *names("item", 500)) == [1] * 500
        assert client("BF.INFO", "copy") == client("BF.INFO", key)


def test_a_damaged_header_is_refused_or_gives_a_usable_filter(server, client):
    client.must("BF.MADD", "f", *names("item", 400))
    _, header = dump(client, "f")[0]
    for length in range(len(header)):
        assert client("BF.LOADCHUNK", "cut", 1, header[:length]) == Error("ERR received bad data")
    draw = random.Random(1)
    for _ in range(120):
        damaged = bytearray(header)
        damaged[draw.randrange(8, len(header))] = draw.randrange(256)
        if client("BF.LOADCHUNK", "odd", 1, bytes(damaged)) == OK:
            added = client.must("BF.MADD", "odd", "a")[0]
            assert is_error(added) or client("BF.EXISTS", "odd", "a") == 1
    before = dump(client, "odd")
    server.restart()
    assert dump(server.client(), "odd") == before


def test_filters_come_back_from_a_snapshot_and_from_the_log(server, client):
    client.must("BF.RESERVE", "empty", 0.001, 200_000_000)
    client.must("BF.MADD", "f", *names("early", 500))
    client.must("SAVE")
    client.must("BF.MADD", "f", *names("late", 2000))
    before = dump(client, "f"), dump(client, "empty")
    server.restart("--threads", 3)
    client = server.client()
    assert (dump(client, "f"), dump(client, "empty")) == before
    assert 0 not in client("BF.MEXISTS", "f", *names("early", 500), *names("late", 2000))
