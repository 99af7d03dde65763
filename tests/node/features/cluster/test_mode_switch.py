"""A group that turns Cluster mode on is judged by its data as it is now."""

from harness import wait_until


def with_keys_in_database_2(group):
    client, replica = group.primary().client(), group.replicas()[0]
    client.pipeline([["SELECT", 2], ["SET", "k", "v"], ["SET", "other", "v"], ["WAIT", 2, 0]])
    client.pipeline([["SET", "last", "v"], ["WAIT", 2, 0]])
    return client, replica


def test_a_replica_is_not_refused_for_keys_that_were_flushed(group):
    client, replica = with_keys_in_database_2(group)
    client.pipeline([["FLUSHDB"], ["WAIT", 2, 0]])
    replica.stop()
    replica.start("--cluster-enabled", "yes")
    wait_until(lambda: replica.client().info("replication")["master_link_status"] == "up")


def test_nor_for_keys_that_were_flushed_while_it_was_away(group):
    client, replica = with_keys_in_database_2(group)
    replica.stop()
    client.must("FLUSHDB")
    for node in group.nodes:
        node.restart("--cluster-enabled", "yes", wait=False)
    for node in group.replicas():
        wait_until(lambda n=node: n.client().info("replication")["master_link_status"] == "up")


def test_a_replica_is_refused_for_keys_that_are_still_there(group):
    _, replica = with_keys_in_database_2(group)
    replica.stop()
    assert "database 2 has keys" in replica.start_fails("--cluster-enabled", "yes")
