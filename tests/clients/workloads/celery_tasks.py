"""Usage: python celery_tasks.py PORT"""

import sys

from celery import Celery, chord
from celery.contrib.testing.worker import start_worker

url = f"redis://127.0.0.1:{sys.argv[1]}"
app = Celery("workload", broker=f"{url}/0", backend=f"{url}/1")
app.conf.broker_transport_options = {"polling_interval": 0.1}


@app.task
def square(number):
    return number * number


@app.task
def total(numbers):
    return sum(numbers)


@app.task(bind=True)
def flaky(task):
    if task.request.retries == 0:
        raise task.retry(countdown=0.05)
    return task.request.retries


with start_worker(app, perform_ping_check=False, shutdown_timeout=60):
    assert (square.s(3) | square.s()).delay().get() == 81
    assert chord(square.s(number) for number in range(10))(total.s()).get() == 285
    assert flaky.delay().get() == 1
    assert app.control.ping(timeout=60, limit=1)
