"""What the chart renders, and the values that it refuses."""

import re

import pytest
import yaml

from deploy.programs import CHART, program, run
from harness import ROOT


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
