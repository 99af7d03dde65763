"""What the chart renders, and the values that it refuses."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from deploy.programs import CHART, program, run
from harness import ROOT, wait_until
from harness.dependencies import skip_without
from testbed.process import ServerProcess


def template(*values, release="cache", status=0):
    flags = [word for value in values for word in ("--set", value)]
    return run(program("helm"), "template", release, CHART, *flags, status=status)


def render(*values, **options):
    documents = filter(None, yaml.safe_load_all(template(*values, **options)))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def test_it_lints_and_has_the_projects_version():
    run(program("helm"), "lint", "--strict", CHART)
    version = re.search(r"holdfast VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_each_group_has_its_own_budget_and_anti_affinity():
    made = render("cluster.enabled=true", "podLabels.team=a", "podMonitor.enabled=true")
    pods = [made["StatefulSet", f"cache-holdfast-g{n}"]["spec"]["template"] for n in range(3)]

    def selected(selector):
        wanted = selector["matchLabels"].items()
        return [pod for pod in pods if wanted <= pod["metadata"]["labels"].items()]

    for number, pod in enumerate(pods):
        budget = made["PodDisruptionBudget", f"cache-holdfast-g{number}"]["spec"]
        apart = pod["spec"]["affinity"]["podAntiAffinity"]
        (rule,) = apart["requiredDuringSchedulingIgnoredDuringExecution"]
        assert selected(budget["selector"]) == selected(rule["labelSelector"]) == [pod]
    assert selected(made["PodMonitor", "cache-holdfast"]["spec"]["selector"]) == pods


def test_settings_reach_the_server_as_written(tmp_path, start_server):
    values = tmp_path / "values.yaml"
    values.write_text(
        "settings: {maxmemory: 2000000000, protected-mode: no, save: '', user: [a on, b off]}"
    )
    shown = ["--values", values, "--show-only", "templates/configmap.yaml"]
    text = yaml.safe_load(run(program("helm"), "template", CHART, *shown))["data"]["holdfast.conf"]
    config = tmp_path / "holdfast.conf"
    config.write_text(text.partition("\nport 6379\n")[2].partition("peers ")[0])
    client = start_server(config=config).client()
    assert client("CONFIG", "GET", "maxmemory")[1] == b"2000000000"
    assert client("CONFIG", "GET", "protected-mode")[1] == b"no"
    assert sorted(client("ACL", "USERS")) == [b"a", b"b", b"default"]


def test_an_existing_secret_makes_the_output_repeatable():
    values = ["auth.existingSecret=mine", "antiAffinity=preferred", "runAs=null"]
    made = render(*values)
    assert made == render(*values)
    pod = made["StatefulSet", "cache-holdfast-g0"]["spec"]["template"]["spec"]
    assert "runAsUser" not in pod["securityContext"]
    assert len(pod["affinity"]["podAntiAffinity"]) == 1


@pytest.mark.parametrize("has_ipv6", [True, False])
def test_the_proxy_listens_on_ipv6_if_the_kernel_has_it(tmp_path, has_ipv6):
    if not Path("/proc/net/if_inet6").exists():
        pytest.skip("needs IPv6")
    if subprocess.run(["unshare", "-rmn", "true"], capture_output=True).returncode != 0:
        skip_without("a network namespace")
    made = render("proxy.maxConnections=100")
    config = made["ConfigMap", "cache-holdfast-proxy"]["data"]["haproxy.cfg"]
    (tmp_path / "haproxy.cfg").write_text(config)
    pod = made["Deployment", "cache-holdfast-proxy"]["spec"]["template"]["spec"]
    command = [word.replace("/config", str(tmp_path)) for word in pod["containers"][0]["command"]]
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    steps = ["ip link set lo up", f"mount --bind {tmp_path}/resolv.conf /etc/resolv.conf"]
    steps += [] if has_ipv6 else ["mount -t tmpfs none /proc"]
    script = " && ".join([*steps, 'exec "$@"'])
    env = {"PATH": f"{program('haproxy').parent}:/usr/bin:/usr/sbin"}
    namespace = ["unshare", "-rmn", "sh", "-c", script, "sh"]
    with ServerProcess([*namespace, *command], tmp_path / "log", env=env) as proxy:

        def ports(table):
            assert proxy.poll() is None, proxy.printed()
            rows = Path(f"/proc/{proxy.pid}/net/{table}").read_text().splitlines()[1:]
            return {int(row.split()[1].split(":")[1], 16) for row in rows}

        try:
            wait_until(lambda: "Loading success" in proxy.printed() or proxy.poll() is not None)
            assert ports("tcp") == {6379, 9379}
            assert ports("tcp6") == ({6379, 9379} if has_ipv6 else set())
        finally:
            proxy.terminate()


def test_the_longest_release_name_fits():
    made = render("cluster.enabled=true", "cluster.groups=100", release="a" * 53)
    # A pod's label has the StatefulSet's name and 11 more characters.
    assert max(len(name) for kind, name in made if kind == "StatefulSet") <= 63 - 11


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("members=4", "members"),
        ("replicas=3", "replicas"),
        ("runAs=0", "runAs"),
        ("settings.port=7000", "settings.port"),
        ("settings.timeout=1\nport 7000", "timeout"),
    ],
)
def test_a_bad_value_is_named(value, named):
    assert named in template(value, status=1)
