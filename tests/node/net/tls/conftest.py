"""An authority, and servers that trust it."""

import pytest

from harness.ports import ReservedPort
from harness.tls import Authority, TlsServer


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    """An authority that the servers do not trust."""
    return Authority(tmp_path_factory.mktemp("tls"), "stranger")


@pytest.fixture(scope="session")
def pair(authority):
    return authority.issue("first")


@pytest.fixture
def make_tls_server(make_server, authority, pair):
    def make(*flags, **options):
        options = {"authority": authority, "pair": pair} | options
        return make_server("--threads", 2, *flags, kind=TlsServer, **options)

    return make


@pytest.fixture
def tls_server(make_tls_server):
    return make_tls_server().start()


@pytest.fixture
def spare_ports():
    reserved = ReservedPort(2)
    yield [reserved.number, reserved.number + 1]
    reserved.release()
