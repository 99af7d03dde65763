"""Which wins, a member's files or the group's change; and where members differ."""

import json
import shutil

import pytest

from harness import OK, is_error, wait_until
from harness.access import in_touch, lets_in, setting
from harness.cli import holdfast, succeeds

BEFORE = "maxmemory-samples 6\nlfu-log-factor 6\nuser app on >first ~* +@all\n"


def change(node):
    client = node.client()
    assert client("CONFIG", "SET", "maxmemory-samples", 7, "lfu-log-factor", 7) == OK
    assert client("ACL", "SETUSER", "app", "resetpass", ">second") == OK


def edit(node, text):
    node.stop()
    node.config.write_text(text)
    return in_touch(node.start())


def passwords(node):
    return [word for word in ("first", "second", "third") if lets_in(node, "app", word)]


def test_an_unchanged_file_gives_way_from_the_first_connection(start_with_files):
    group = start_with_files(BEFORE)
    change(group.primary())
    for node in group.nodes:
        node.kill()
    alone = group.nodes[0].start()
    assert setting(alone, "maxmemory-samples") == "7" and passwords(alone) == ["second"]


def test_a_rolling_restart_changes_what_was_edited_for_later_members_too(start_with_files):
    group = start_with_files(BEFORE)
    change(group.primary())
    edited = BEFORE.replace("samples 6", "samples 8").replace("first", "third")
    first, *others = group.nodes
    edit(first, edited)
    assert setting(first, "maxmemory-samples") == "8" and passwords(first) == ["third"]
    assert setting(first, "lfu-log-factor") == "7"
    assert passwords(in_touch(first.restart())) == ["third"]
    for node in others:
        assert setting(node, "maxmemory-samples") == "7" and passwords(node) == ["second"]

    for node in others:
        edit(node, edited)
    wiped = group.replicas()[0]
    wiped.kill()
    shutil.rmtree(wiped.dir)
    in_touch(wiped.start())
    wait_until(lambda: passwords(wiped) == ["third"])
    assert (setting(wiped, "maxmemory-samples"), setting(wiped, "lfu-log-factor")) == ("8", "7")

    change(first)
    for node in group.nodes:
        assert passwords(node) == ["second"]
    assert passwords(in_touch(first.restart())) == ["second"]


def test_an_edit_wins_over_a_change_that_was_made_while_the_member_was_down(start_with_files):
    group = start_with_files(BEFORE)
    away = group.replicas()[0]
    away.stop()
    change(group.primary())
    away.config.write_text(BEFORE.replace("first", "third"))
    in_touch(away.start())
    assert passwords(away) == ["third"] and setting(away, "maxmemory-samples") == "7"


def test_editing_the_default_for_channels_edits_no_user(start_with_files):
    group = start_with_files(BEFORE)
    change(group.primary())
    node = edit(group.replicas()[0], "acl-pubsub-default allchannels\n" + BEFORE)
    assert passwords(node) == ["second"] and setting(node, "acl-pubsub-default") == "allchannels"


def test_what_config_rewrite_wrote_is_no_edit(start_with_files):
    group = start_with_files(BEFORE)
    node = group.replicas()[0]
    change(node)
    client = node.client()
    assert client("CONFIG", "REWRITE") == OK
    assert client("CONFIG", "SET", "maxmemory-samples", 9) == OK
    assert client("ACL", "SETUSER", "app", "off") == OK
    in_touch(node.restart())
    assert setting(node, "maxmemory-samples") == "9" and passwords(node) == []


@pytest.mark.parametrize("saved", [False, True])
def test_a_rewrite_beside_an_acl_file_brings_back_no_password(start_with_files, saved):
    node = start_with_files(users="user admin on >boss ~* +@all\n").replicas()[0]
    client = node.client()
    if saved:
        assert client("ACL", "SETUSER", "default", ">revoked") == client("ACL", "SAVE") == OK
    else:
        assert client("CONFIG", "SET", "requirepass", "revoked") == OK
        assert client("ACL", "SETUSER", "default", "-flushall") == OK
    assert client("CONFIG", "REWRITE") == OK
    assert client("ACL", "SETUSER", "default", "resetpass", ">current") == OK
    in_touch(node.restart(), "admin", "boss")
    assert lets_in(node, "default", "current") and not lets_in(node, "default", "revoked")


def test_a_member_writes_no_file_that_it_could_not_start_with(group, tmp_path):
    node = group.replicas()[0]
    node.config = tmp_path / "member.conf"
    node.config.write_text("")
    client = in_touch(node.restart()).client()
    assert group.primary().client()("CONFIG", "SET", "requirepass", "boss") == OK
    refusal = client("CONFIG", "REWRITE")
    assert is_error(refusal, "ERR") and "peer secret" in refusal.text
    assert client("CONFIG", "SET", "requirepass", "boss") == client("CONFIG", "REWRITE") == OK
    in_touch(node.restart(), "default", "boss")


def test_an_edit_wins_over_a_missed_change_that_is_slow_to_replay(start_with_files):
    group = start_with_files(BEFORE)
    away = group.replicas()[0]
    away.stop()
    client = group.primary().client()
    client.pipeline([["SETRANGE", "big", 30_000_000, "x"], ["DEL", "big"]] * 10)
    change(group.primary())
    away.config.write_text(BEFORE.replace("first", "third"))
    in_touch(away.start())
    wait_until(lambda: setting(away, "maxmemory-samples") == "7")
    assert client("CONFIG", "SET", "lfu-log-factor", 8) == OK
    wait_until(lambda: setting(away, "lfu-log-factor") == "8")
    assert passwords(away) == ["third"]


def test_a_lost_password_is_reset_through_one_members_files(group):
    assert group.primary().client()("ACL", "SETUSER", "default", "resetpass", ">forgotten") == OK
    node = group.nodes[0]
    node.restart("--requirepass", "spare")
    assert in_touch(node).client()("CONFIG", "SET", "requirepass", "found") == OK
    for member in group.nodes:
        assert lets_in(member, "default", "found") and not lets_in(member, "default", "forgotten")


def test_an_edit_counts_on_a_member_that_has_never_had_a_primary(founded):
    *others, edited = founded.nodes
    for node in others:
        node.kill()
    wait_until((edited.dir / "holdfast-data/SETTINGS").exists)
    edited.kill()
    for node in others:
        node.start("--failover-timeout", 400)
    assert founded.primary().client()("CONFIG", "SET", "maxmemory-samples", 7) == OK
    in_touch(edited.start("--failover-timeout", 400, "--maxmemory-samples", 9))
    assert setting(edited, "maxmemory-samples") == "9"


def test_a_damaged_memory_of_the_files_stops_the_start(group):
    node = group.replicas()[0]
    node.stop()
    memory = node.dir / "holdfast-data/SETTINGS"
    memory.write_bytes(memory.read_bytes()[:-9])
    assert f"cannot use {memory}: it is damaged. Delete it" in node.start_fails()
    memory.unlink()
    in_touch(node.start())


def test_status_and_doctor_name_what_differs_and_no_password(start_with_files):
    group = start_with_files(BEFORE + "slowlog-log-slower-than -1\n")
    assert "differ" not in succeeds("status", node=group.primary())
    odd = edit(
        group.replicas()[0],
        BEFORE.replace("first", "third") + "maxmemory 1mb\ndatabases 4\ntimeout 5\nuser guest\n",
    )
    lines = succeeds("status", node=group.primary()).splitlines()
    differing = [line.removeprefix("Members differ in ") for line in lines if "differ" in line]
    names = ["databases", "maxmemory", "user app", "user guest"]
    assert [line.partition(":")[0] for line in differing] == names
    assert f'"1048576" on {odd.address}' in differing[1] and "missing on" in differing[3]
    assert "#" not in "".join(lines)

    result = holdfast("doctor", "--json", "--watch-ms", 0, node=group.primary())
    found = [
        one for one in json.loads(result.stdout)["findings"] if one["kind"] == "members-differ"
    ]
    assert result.returncode == 3 and [one["setting"] for one in found] == names
