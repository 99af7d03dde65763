"""A writer on redis-py. sentinel_writers.py says what it does."""

import sys
import time

import redis

library, count, *ports = sys.argv[1:]
primary = redis.Sentinel([("127.0.0.1", int(port)) for port in ports]).master_for("mymaster")
print("version", redis.__version__, flush=True)
for number in range(int(count)):
    try:
        primary.sadd(library, number)
        print(f"ok {number} {time.time():.4f}", flush=True)
    except redis.RedisError as error:
        print(f"error {error!r}", flush=True)
    time.sleep(0.01)
