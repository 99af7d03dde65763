import json
import shutil
import time

from harness.http import fetch
from harness.waiting import PATIENCE


def test_a_wiped_member_is_not_ready_before_it_votes(group):
    node = group.replicas()[0]
    node.kill()
    shutil.rmtree(node.dir)
    node.dir.mkdir()
    node.start(wait=False)
    # Without a pause, since it is a learner only for a moment.
    status, deadline = {"ready": False}, time.monotonic() + PATIENCE
    while not status["ready"] and time.monotonic() < deadline:
        try:
            status = json.loads(fetch(node, "/api/status").text)
        except ConnectionError:
            time.sleep(0.01)
    assert status["ready"]
    assert [member["kind"] for member in status["group"]["members"] if member["self"]] == ["voter"]
