"""Usage: python rq_jobs.py PORT"""

import sys

from redis import Redis
from rq import Queue, Retry, Worker

connection = Redis("127.0.0.1", int(sys.argv[1]))
queue = Queue(connection=connection)
roots = [queue.enqueue("math.isqrt", number * number) for number in range(10)]
dependent = queue.enqueue("math.factorial", 5, depends_on=roots)
failing = queue.enqueue("math.isqrt", -1, retry=Retry(max=1))

Worker([queue], connection=connection).work(burst=True, logging_level="CRITICAL")

assert [job.return_value() for job in roots] == list(range(10))
assert dependent.return_value() == 120
assert queue.failed_job_registry.get_job_ids() == [failing.id]
assert "ValueError" in failing.latest_result().exc_string
