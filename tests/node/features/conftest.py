"""Fixtures that the tests of commands share."""

import pytest

from harness import wait_until


def blocked(client):
    return int(client.info("clients")["blocked_clients"])


@pytest.fixture
def block(server, client):
    """`block(*command)` gives a new client once it is waiting."""

    def start(*command):
        before = blocked(client)
        waiter = server.client()
        waiter.send(*command)
        wait_until(lambda: blocked(client) > before, "the client to block")
        return waiter

    return start
