"""Adds numbers to a set through redis-py's Sentinel client, and prints each one acknowledged."""

import itertools
import sys
import time

import redis

sentinels = redis.Sentinel([("127.0.0.1", int(port)) for port in sys.argv[1:]])
primary = sentinels.master_for("mymaster")
for number in itertools.count():
    try:
        primary.sadd("numbers", number)
        print(number, flush=True)
    except redis.ConnectionError:
        pass  # What it raises while Redis's own Sentinels fail over, too.
    time.sleep(0.002)
