"""Transactions that arrive together run in one batch, and nobody can tell."""

from harness import OK, encode

CONVERSATION = """
    MULTI; SET a 1; INCR b; LPUSH a x; MGET a b; EXEC; GET a; EXEC; MULTI; EXEC;
    MULTI; INCR b; MULTI; BLPOP l 0; INCR b; EXEC; MULTI; INCR b; GET; INCR b; EXEC;
    MULTI; INCR b; SELECT 1; INCR b; SELECT 0; EXEC; MULTI; INCR b; DISCARD; GET b;
    WATCH a; MULTI; INCR b; EXEC; WATCH a; SET a 2; MULTI; INCR b; EXEC;
    MULTI; WATCH a; EVAL return(redis.call('INCR',KEYS[1])) 1 b; DBSIZE; EXEC; FLUSHALL
"""
REQUESTS = [line.split() for line in CONVERSATION.split(";")]


def counts(client):
    stats = client.info("commandstats", "errorstats")
    client.must("CONFIG", "RESETSTAT")
    # Without the times.
    return {
        name: [field for field in fields.split(",") if "usec" not in field]
        for name, fields in stats.items()
    }


def test_replies_and_counts_do_not_depend_on_how_requests_arrive(client):
    counts(client)
    expected = [client(*request) for request in REQUESTS], counts(client)
    for cut in range(len(REQUESTS)):
        replies = client.pipeline(REQUESTS[:cut]) + client.pipeline(REQUESTS[cut:])
        assert (replies, counts(client)) == expected, cut


def test_a_transaction_may_be_longer_than_a_batch(client):
    values = [b"%0100d" % number for number in range(1000)]
    client.pipeline([["MULTI"], *(["RPUSH", "l", value] for value in values), ["EXEC"]])
    assert client("LRANGE", "l", 0, -1) == values


def test_a_queue_outlives_the_input_that_brought_it(client):
    client.send_raw(encode("MULTI") + encode("SET", "a", "first"))
    assert client.read() == OK
    client.read()
    client.must("SET", "b", "other")
    assert client("EXEC") == [OK, OK]
    assert client("MGET", "a", "b") == [b"first", b"other"]
