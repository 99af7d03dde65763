"""The alert rules and the Grafana dashboard."""

import json
import re

import yaml

from deploy.programs import DEPLOY, program, run
from harness.http import fetch

ALERTS = DEPLOY / "monitoring/alerts.yml"
DASHBOARD = DEPLOY / "monitoring/dashboard.json"

# A node with nothing wrong. Values are in promtool's notation, one a minute.
HEALTHY = {
    "up": "1x30",
    "holdfast_ready": "1x30",
    "holdfast_loading": "0x30",
    "holdfast_primary": "1x30",
    "holdfast_has_primary": "1x30",
    "holdfast_busy": "0x30",
    'holdfast_members{state="reachable"}': "3x30",
    'holdfast_members{state="unreachable"}': "0x30",
    'holdfast_read_replicas{state="missing"}': "0x30",
    'holdfast_replica_lag_entries{replica="b"}': "20x30",
    "holdfast_primary_changes_total": "0x30",
    "holdfast_disk_ok": "1x30",
    "holdfast_snapshot_ok": "1x30",
    "holdfast_memory_used_bytes": "50x30",
    "holdfast_memory_max_bytes": "100x30",
    "holdfast_evicted_keys_total": "0x30",
    "holdfast_clients": "50x30",
    "holdfast_max_clients": "100x30",
    'holdfast_shard_cpu_seconds_total{shard="0"}': "0+30x30",
    "holdfast_cluster_slots_unassigned": "0x30",
    'holdfast_cluster_groups{state="up"}': "3x30",
    'holdfast_cluster_groups{state="down"}': "0x30",
}
FULL = {"holdfast_memory_used_bytes": "95x30"}
# The alert that fires at minute 30, if any, and how the node differs.
CASES = [
    (None, {}),
    ("Down", {"up": "1 0x29", "holdfast_ready": "1 stale"}),
    (None, {"up": "0x30", "holdfast_ready": "_"}),
    ("NoPrimary", {"holdfast_has_primary": "0x30"}),
    (None, {"holdfast_has_primary": "1x29 0"}),
    (None, {"holdfast_has_primary": "0x30", "holdfast_loading": "1x30"}),
    ("MemberUnreachable", {'holdfast_members{state="unreachable"}': "1x30"}),
    ("ReadReplicaMissing", {'holdfast_read_replicas{state="missing"}': "1x30"}),
    ("NotReady", {"holdfast_ready": "0x30"}),
    ("ReplicaBehind", {'holdfast_replica_lag_entries{replica="b"}': "0+100x30"}),
    ("FrequentFailovers", {"holdfast_primary_changes_total": "0+1x30"}),
    (None, {"holdfast_primary_changes_total": "0x24 0+1x5"}),
    ("DiskFailing", {"holdfast_disk_ok": "0x30"}),
    ("SnapshotFailing", {"holdfast_snapshot_ok": "0x30"}),
    ("MemoryFull", FULL),
    (None, FULL | {"holdfast_evicted_keys_total": "0+5x30"}),
    (None, {"holdfast_memory_max_bytes": "0x30"}),
    ("TooManyClients", {"holdfast_clients": "95x30"}),
    ("ScriptStuck", {"holdfast_busy": "1x30"}),
    ("ShardSaturated", {'holdfast_shard_cpu_seconds_total{shard="0"}': "0+59x30"}),
    ("SlotsUnserved", {"holdfast_cluster_slots_unassigned": "5x30"}),
    ("SlotsUnserved", {'holdfast_cluster_groups{state="down"}': "1x30"}),
]


def rules():
    return yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]


def dashboard_queries():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def test_each_alert_fires_for_its_trouble_and_for_no_other(tmp_path):
    def unit_test(alert, changes):
        series = [
            {"series": re.sub(r"\{|$", '{job="j",instance="a",', name, count=1).rstrip("}") + "}"}
            | {"values": values}
            for name, values in (HEALTHY | changes).items()
        ]
        check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m"}
        firing = [{"labels": f'{{alertname="Holdfast{alert}"}}', "value": 1}] if alert else []
        return {
            "interval": "1m",
            "input_series": series,
            "promql_expr_test": [check | {"exp_samples": firing}],
        }

    assert {f"Holdfast{alert}" for alert, _ in CASES if alert} == {r["alert"] for r in rules()}
    tests = {"rule_files": [str(ALERTS)], "tests": [unit_test(*case) for case in CASES]}
    (tmp_path / "tests.yml").write_text(yaml.safe_dump(tests))
    run(program("promtool"), "check", "rules", ALERTS)
    run(program("promtool"), "test", "rules", tmp_path / "tests.yml")


def test_the_dashboards_queries_parse(tmp_path):
    queries = [query.replace("$__rate_interval", "1m") for query in dashboard_queries()]
    recorded = [{"record": f"query{at}", "expr": query} for at, query in enumerate(queries)]
    path = tmp_path / "rules.yml"
    path.write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": recorded}]}))
    assert f"{len(queries)} rules found" in run(program("promtool"), "check", "rules", path)


def test_a_live_node_has_every_metric_and_label_that_they_name(start_cluster):
    primary = start_cluster(groups=1, size=3).groups[0].primary()
    assert primary.client().must("SET", "key", "value")
    text = fetch(primary, "/metrics").text
    named = set(re.findall(r"holdfast_\w+", ALERTS.read_text() + DASHBOARD.read_text()))
    assert len(named) > 30
    assert named <= set(re.findall(r"^holdfast_\w+", text, re.MULTILINE))
    for series in HEALTHY.keys() - {"up"}:
        assert "\n" + re.sub(r"(?<=replica=).*", "", series) in text
