"""The patterns that Redisson's locks rely on, in scripts of this project's own."""

from concurrent.futures import ThreadPoolExecutor

from harness import wait_until

LEASE_MS = 600_000

# A hash from the owner to its depth. Returns nil, or how long the holder's lease has left.
ACQUIRE = """
local lock, lease, owner = KEYS[1], ARGV[1], ARGV[2]
local held_by_another = redis.call('HLEN', lock) > 0 and not redis.call('HGET', lock, owner)
if held_by_another then return redis.call('PTTL', lock) end
redis.call('HINCRBY', lock, owner, 1)
redis.call('PEXPIRE', lock, lease)
"""
# The second key is a channel, and the command that publishes is an argument.
RELEASE = """
local lock, channel, owner, publish = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
if not redis.call('HGET', lock, owner) then return nil end
local depth = redis.call('HINCRBY', lock, owner, -1)
if depth == 0 then
  redis.call('DEL', lock)
  redis.call(publish, channel, 0)
end
return depth
"""
RENEW = """
local renewed = {}
for at, lock in ipairs(KEYS) do
  local mine = redis.call('HEXISTS', lock, ARGV[at + 1]) == 1
  renewed[at] = mine and redis.call('PEXPIRE', lock, ARGV[1]) or 0
end
return renewed
"""


def acquire(client, owner, lock="lock", lease_ms=LEASE_MS):
    return client.must("EVAL", ACQUIRE, 1, lock, lease_ms, owner)


def release(client, owner, publish="PUBLISH"):
    return client.must("EVAL", RELEASE, 2, "lock", "channel:{lock}", owner, publish)


def test_a_hash_lock_is_reentrant_and_outlives_a_crash(server, client):
    assert [acquire(client, "ann"), acquire(client, "ann")] == [None, None]
    assert client("WAIT", 0, 0) == 0
    client = server.restart().client()
    assert 0 < acquire(client, "bob") <= LEASE_MS
    assert [release(client, owner) for owner in ("bob", "ann", "ann")] == [None, 1, 0]
    assert acquire(client, "bob", lease_ms=20) is None
    wait_until(lambda: acquire(client, "ann") is None, "the lease to run out")


def test_a_watchdog_renews_many_unrelated_locks_at_once(client):
    locks = [f"lock:{number}" for number in range(100)]
    for number, lock in enumerate(locks):
        acquire(client, "bob" if number % 10 == 0 else "ann", lock)
    renewed = client("EVAL", RENEW, len(locks), *locks, 10 * LEASE_MS, *["ann"] * len(locks))
    assert renewed == [int(number % 10 != 0) for number in range(100)]
    assert [int(ttl > LEASE_MS) for ttl in client.pipeline(["PTTL", k] for k in locks)] == renewed


def test_a_release_wakes_a_sharded_subscriber(server, client):
    waiter = server.client()
    waiter.must("SSUBSCRIBE", "channel:{lock}")
    acquire(client, "ann")
    release(client, "ann", "SPUBLISH")
    assert waiter.read() == [b"smessage", b"channel:{lock}", b"0"]


def test_waiters_woken_by_publish_take_turns(server, client):
    def count_under_lock(owner, worker, subscriber):
        for _ in range(25):
            # Leases outlast the test, so one lost message would leave it waiting.
            while acquire(worker, owner) is not None:
                assert subscriber.read()[0] == b"message"
            worker.must("SET", "count", int(worker("GET", "count") or 0) + 1)
            assert release(worker, owner) == 0

    connections = [(server.client(), server.client()) for _ in range(4)]
    for _, subscriber in connections:
        subscriber.must("SUBSCRIBE", "channel:{lock}")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_under_lock, range(4), *zip(*connections, strict=True)))
    assert client("GET", "count") == b"100"


def test_a_lock_keeps_its_holder_across_a_failover(group):
    primary = group.primary()
    client = primary.client()
    assert acquire(client, "ann") is None
    assert client("WAIT", 1, 60_000) >= 1
    primary.kill()
    client = group.primary().client()
    assert acquire(client, "bob") > 0
    assert release(client, "ann") == 0
