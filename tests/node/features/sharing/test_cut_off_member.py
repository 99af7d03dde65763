"""A member that is cut off may accept a revoked password, and must keep its data from it."""

import base64

import pytest

from harness import OK, Group, is_error, wait_until
from harness.access import in_touch
from harness.cli import fails, holdfast, succeeds
from harness.http import fetch

SERVE_STALE = ("CONFIG", "SET", "replica-serve-stale-data", "yes")


def is_closed_data(reply):
    return is_error(reply, "MASTERDOWN") and "keeps its data closed" in reply.text


@pytest.fixture
def members(make_server):
    """Three members with a key, the primary first."""
    flags = ("--threads", 2, "--peer-secret", "s3cret", "--requirepass", "root")
    group = Group([make_server(*flags) for _ in range(3)]).start()
    client = group.primary().client()
    assert client("ACL", "SETUSER", "app", "on", ">old", "~*", "+@all") == OK
    assert client("SET", "k", "secret") == OK
    assert client("WAIT", 2, 0) == 2
    return [group.primary(), *map(in_touch, group.replicas())]


@pytest.fixture
def cut_off(members):
    """A member that has missed the revocation of app's password."""
    primary, other, late = members
    late.kill()
    assert primary.client()("ACL", "SETUSER", "app", "resetpass", ">new") == OK
    primary.kill()
    other.kill()
    return late.start()


def test_a_revoked_password_opens_no_data(cut_off, tmp_path):
    client = cut_off.client(password=None)
    assert client("AUTH", "app", "old") == OK
    for request in [
        SERVE_STALE,
        ("CONFIG", "SET", "timeout", 9, "slave-serve-stale-data", "yes"),
        ("HOLDFAST", "SNAPSHOT"),
        ("HOLDFAST", "RECOVER"),
        ("HOLDFAST", "BIGKEYS"),
        ("HOLDFAST", "HOTKEYS"),
        ("REPLCONF", "PEERPORT"),
        ("SLOWLOG", "GET"),
        ("MONITOR",),
    ]:
        assert is_closed_data(client(*request)), request
    assert is_closed_data(client.pipeline([["MULTI"], SERVE_STALE, ["EXEC"]])[2][0])
    unlock = ["ACL", "SETUSER", "default", "nopass"]
    assert is_error(client.pipeline([["MULTI"], unlock, ["EXEC"]])[2][0], "MASTERDOWN")
    assert is_error(client("GET", "k"), "MASTERDOWN")
    token = base64.b64encode(b"app:old").decode()
    assert fetch(cut_off, "/api/keys", Authorization=f"Bearer {token}").status == 503
    fails("backup", tmp_path / "stolen", "--user", "app", "--password", "old", node=cut_off)
    assert not (tmp_path / "stolen").exists()


def test_an_operator_diagnoses_and_with_access_to_the_disk_recovers(cut_off):
    client = cut_off.client()
    assert client("CONFIG", "SET", "timeout", 9, "replica-serve-stale-data", "no") == OK
    assert client.info("replication")["master_link_status"] == "down"
    for command in ("status", "doctor"):
        printed = holdfast(command, "--password", "root", node=cut_off)
        assert cut_off.address in printed.stdout, printed.stderr
    succeeds("recover", "--yes", "--password", "root", node=cut_off)
    assert cut_off.client()("GET", "k") == b"secret"
    assert not (cut_off.dir / "allow-recover").exists()


def test_only_a_login_from_before_the_last_contact_may_serve_stale_data(members):
    primary, other, survivor = members
    early = survivor.client()
    wait_until(lambda: b"age=4" in early("CLIENT", "INFO"), "the login to be beyond doubt")
    primary.kill()
    other.kill()
    late = survivor.client()  # The member has yet to notice.
    wait_until(lambda: is_error(late("GET", "k"), "MASTERDOWN"), "the member to notice")
    assert is_closed_data(late(*SERVE_STALE))
    assert early(*SERVE_STALE) == OK
    assert early("GET", "k") == b"secret"
