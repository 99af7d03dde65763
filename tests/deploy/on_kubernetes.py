"""The chart under real controllers. test_kubernetes.py runs these in a sandbox."""

import asyncio
import base64
from itertools import pairwise, product
from pathlib import Path

import pytest
import redis

from chaos.network import Network
from deploy.control_plane import ControlPlane
from deploy.kubelet import Kubelet
from deploy.programs import assert_sandboxed, run
from deploy.release import Release, Writer
from harness import slot_of, wait_until

CLUSTER = "cluster.enabled=true,cluster.groups=2"
# One key for each of two groups.
KEYS = ("b", "a")


@pytest.fixture(scope="module")
def kubelet(tmp_path_factory):
    assert_sandboxed()
    folder = tmp_path_factory.mktemp("kubernetes")
    network = Network(12, folder)
    asyncio.run(network.create())
    api = ControlPlane(folder).start()
    kubelet = Kubelet(api, network, folder)
    kubelet.start()
    yield kubelet
    kubelet.stopping.set()
    kubelet.join()
    api.stop()


@pytest.fixture
def release(kubelet, request):
    made = Release(kubelet, f"test-{len(kubelet.pods)}")
    yield made
    if request.session.testsfailed:
        for pod in made.history(""):
            print(f"--- {pod.name} at {pod.ip}\n{pod.container.log()[-3000:]}")
    made.close()


def voters(release, pod):
    lines = release.holdfast("status", pod=pod.name).splitlines()
    return [line for line in lines if " voter " in line and "unreachable" not in line]


def report(what, writers):
    for writer in writers:
        writer.await_progress()
    print(f"{what}: writes paused for {max(each.longest_pause for each in writers):.2f} s")
    for writer in writers:
        writer.longest_pause = 0


def roll(release, groups, writers):
    old, secrets = release.running(), release.secrets()
    primaries = [release.primary(group) for group in groups]
    release.apply("settings.maxmemory-policy=allkeys-lru").settle()
    report("A rolling update", writers)
    new = release.running()
    assert release.secrets() == secrets
    assert not {pod.ip for pod in old.values()} & {pod.ip for pod in new.values()}
    assert {pod.exit_code for pod in old.values()} == {0}
    for primary in primaries:
        assert "Handing over" in primary.container.log()
    for group in groups:
        names = sorted(release.running(f"holdfast-g{group}-"), reverse=True)
        for name, following in pairwise(names):
            assert new[name].ready_at < old[following].stopped_at
    with release.client(release.primary().ip) as client:
        assert client("CONFIG", "GET", "maxmemory-policy")[1] == b"allkeys-lru"


def lose_a_volume(release, writers):
    lost = release.primary()
    release.delete_volume(lost.name)
    others = [pod for pod in release.running("holdfast-g0-").values() if pod is not lost]
    budget = f"/apis/policy/v1/namespaces/{release.namespace}/poddisruptionbudgets/holdfast-g0"
    with release.kubelet.hold:
        lost.kill()
        wait_until(lambda: release.api.must("GET", budget)["status"]["disruptionsAllowed"] == 0)
        assert release.evict(others[0]) == 429
    successor = release.await_successor(lost)
    assert len(voters(release, successor)) == 3
    assert "Joined the group" in successor.container.log()
    report("A primary killed, and its volume lost", writers)
    wait_until(lambda: release.api.must("GET", budget)["status"]["disruptionsAllowed"] == 1)


def finish(release, writers):
    for writer in writers:
        writer.verify()
    for pod in release.running("").values():
        assert pod.probe("livenessProbe")
        assert pod.restarts == 0


def test_a_group_starts_rolls_and_loses_a_volume(release):
    release.apply().settle()
    secrets = release.secrets()
    for pod in release.running().values():
        process = Path(f"/proc/{pod.container.pid}")
        assert process.stat().st_uid == 999
        shown = (process / "cmdline").read_text() + pod.container.log()
        assert not any(secret in shown for secret in secrets.values())
        assert "Read-only" in pod.container.execute("touch", "/file").stderr
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(release.primary().ip).get("key")

    writers = [Writer(release, "list")]
    roll(release, [0], writers)
    lose_a_volume(release, writers)
    login = {"password": secrets["password"]}
    sentinel = redis.Sentinel([(f"holdfast-sentinel.{release.domain}", 26379)], 0, login, **login)
    assert sentinel.master_for("mymaster").llen("list") > 0
    assert "cannot change" in release.refusal("cluster.enabled=true")
    finish(release, writers)


def test_a_cluster_starts_rolls_and_loses_a_volume(release):
    release.apply(CLUSTER).settle()
    assert [slot_of(key) // 8192 for key in KEYS] == [0, 1]
    writers = [Writer(release, key) for key in KEYS]
    roll(release, [0, 1], writers)
    lose_a_volume(release, writers)
    release.holdfast("cluster", "check")
    assert "--set shrinkTo=1x3" in release.refusal("cluster.groups=1")
    finish(release, writers)


def test_long_plain_clients_follow_a_handover_and_a_partition(release):
    release.apply().settle()
    writers = [Writer(release, "list")]
    first = release.running()["holdfast-g0-0"]
    release.holdfast("failover")
    report("A handover", writers)
    if release.primary() is not first:
        release.holdfast("failover", release.address(first.name))
        report("A handover", writers)
    network = release.kubelet.network
    others = [site for site in network.sites if site is not first.site]
    asyncio.run(network.cut([*product(others, [first.site]), *product([first.site], others)]))
    try:
        report("A primary cut off", writers)
        status = f"{release.apps}/statefulsets/holdfast-g0"
        wait_until(lambda: release.api.must("GET", status)["status"]["readyReplicas"] == 2)
        assert "holdfast-g0-0 is not ready" in release.refusal("settings.timeout=1000")
        release.apply("upgradeWhileUnready=true")
    finally:
        asyncio.run(network.heal())
    finish(release, writers)


def test_long_a_rollout_pauses_after_each_pod(release):
    old = release.apply("minReadySeconds=5").settle().running()
    new = release.apply("settings.timeout=1000").settle().running()
    # Kubernetes counts in whole seconds.
    assert old["holdfast-g0-1"].stopped_at - new["holdfast-g0-2"].ready_at > 4


@pytest.mark.parametrize("mode", ["cluster.enabled=false", CLUSTER])
def test_long_members_are_added_and_removed(release, mode):
    first = release.apply(mode).settle().running()
    writers = [Writer(release, key) for key in KEYS]
    extra = [name[:-1] + number for name in first if name.endswith("-0") for number in "34"]

    def change_members(action):
        for name in extra:
            words = ["holdfast", "member", action, release.address(name)]
            container = first[name[:-1] + "0"].container
            wait_until(lambda c=container, w=words: c.execute(*w).returncode == 0, words)

    release.apply("members=5")
    change_members("add")
    release.settle()
    assert len(voters(release, first["holdfast-g0-0"])) == 5
    release.holdfast("failover", release.address("holdfast-g0-4"))
    report("Growing", writers)

    size = f"{len(first) // 3}x3"
    assert f"--set shrinkTo={size}" in release.refusal("members=3")
    change_members("remove")
    wait_until(lambda: not any(release.running()[name].ready for name in extra), "unready pods")
    release.apply(f"members=3,shrinkTo={size}").settle()
    assert release.running() == first
    assert len(voters(release, first["holdfast-g0-0"])) == 3
    finish(release, writers)


def test_long_groups_are_added_and_removed(release):
    first = release.apply(CLUSTER).settle().running()
    writers = [Writer(release, key) for key in KEYS]
    third = release.address("holdfast-g2-0")
    release.apply("cluster.groups=3").settle()
    wait_until(lambda: "holdfast-g2-" in release.holdfast("cluster", "status"), "the third group")
    release.holdfast("cluster", "rebalance")
    release.holdfast("cluster", "check")
    release.holdfast("cluster", "rebalance", "--drain", third)
    release.holdfast("cluster", "remove-group", third)
    release.apply("cluster.groups=2,shrinkTo=2x3")
    # The garbage collector does not run here.
    for pod in release.running("holdfast-g2-").values():
        release.api.request("DELETE", pod.path)
    wait_until(lambda: release.running() == first, "the third group to stop")
    release.holdfast("cluster", "check")
    finish(release, writers)


@pytest.mark.parametrize("mode", ["cluster.enabled=false", CLUSTER])
def test_long_tls_serves_and_a_reinstall_without_it_keeps_the_data(release, tmp_path, mode):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    service = f"holdfast.{release.domain}"
    names = [service, f"holdfast-sentinel.{release.domain}", f"*.holdfast-pods.{release.domain}"]
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=holdfast"),
        *("-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)),
        *("-out", certificate, "-keyout", key),
    )
    files = {"tls.crt": certificate, "ca.crt": certificate, "tls.key": key}
    data = {name: base64.b64encode(path.read_bytes()).decode() for name, path in files.items()}
    release.api.must("POST", f"{release.core}/secrets", {"metadata": {"name": "tls"}, "data": data})
    release.apply(mode, "tls.existingSecret=tls").settle()

    host = release.address("holdfast-g0-0").partition(":")[0]
    release.holdfast("failover", "--tls", "--cacert", "/tls/ca.crt", "--host", host)
    login = {"password": release.secrets()["password"], "ssl": True, "ssl_ca_certs": certificate}
    login["ssl_check_hostname"] = True

    def writes():
        try:
            kind = redis.RedisCluster if mode == CLUSTER else redis.Redis
            client = kind(service, 6379, **login)
            return all(client.set(name, "value") for name in KEYS)
        except (redis.RedisError, redis.exceptions.RedisClusterException):
            return False

    wait_until(writes, "a write over TLS")
    with pytest.raises(redis.ConnectionError):
        redis.Redis(host, password=login["password"]).ping()
    if mode != CLUSTER:
        assert redis.Sentinel([(names[1], 26379)], 0, login).discover_master("mymaster")
    assert "TLS on" in release.refusal("tls.existingSecret=")

    release.api.helm("uninstall", release.namespace)
    release.close()
    assert release.apply("tls.existingSecret=").settle().secrets()["password"] == login["password"]
    with release.client(release.primary().ip) as client:
        assert client("GET", KEYS[0]) == b"value"
    Writer(release, "{a}list").verify()
