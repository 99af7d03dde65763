"""Usage: python redis_py.py PORT"""

import sys
import time

import redis
from redis.cache import CacheConfig

address = {"host": "127.0.0.1", "port": int(sys.argv[1]), "decode_responses": True}
client = redis.Redis(**address)

client.mset({f"page:{number}": number for number in range(200)})
assert len(set(client.scan_iter("page:*"))) == 200
assert client.pipeline().incr("n").incrbyfloat("n", 0.1).execute() == [1, 1.1]

with client.lock("lock", timeout=600) as lock:
    assert not client.lock("lock").acquire(blocking=False)
    assert lock.extend(600) and client.ttl("lock") > 600
assert not client.exists("lock")

subscriber = client.pubsub()
subscriber.subscribe("news")
messages = subscriber.listen()
assert next(messages)["type"] == "subscribe"
client.publish("news", "rain")
assert next(messages)["data"] == "rain"

cached = redis.Redis(**address, protocol=3, cache_config=CacheConfig())
assert cached.get("page:1") == "1"
hits = client.info("stats")["keyspace_hits"]
assert [cached.get("page:1") for _ in range(10)] == ["1"] * 10
assert client.info("stats")["keyspace_hits"] == hits
for change, value in ((lambda: client.set("page:1", "new"), "new"), (client.flushall, None)):
    change()
    while cached.get("page:1") != value:
        time.sleep(0.005)
