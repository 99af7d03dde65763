"""The Compose file, as far as it can go without a container engine."""

import json
import subprocess

from deploy.programs import DEPLOY, program, run
from harness import is_error, wait_until
from harness.http import http_port


def test_its_commands_form_a_group_and_its_health_check_tells_when(make_server, tmp_path):
    compose = [program("docker-compose"), "--file", DEPLOY / "docker/compose.yaml"]
    services = json.loads(run(*compose, "config", "--format", "json"))["services"]
    nodes = {name: make_server() for name in services}
    for secret in ("password", "peer-secret"):
        (tmp_path / secret).write_text(f"the {secret}\n")

    def start(name):
        text = "\n".join(services[name]["command"]).replace("/run/secrets", str(tmp_path))
        for other, node in nodes.items():
            text = text.replace(f"{other}:6379", node.address)
        nodes[name].start(*text.split("\n"), "--http-bind", "127.0.0.1", wait=False)

    def is_healthy(name):
        *shell, script = services[name]["healthcheck"]["test"][1:]
        script = script.replace("$$", "$").replace("9379", str(http_port(nodes[name])))
        return subprocess.run([*shell, script], capture_output=True, check=False).returncode == 0

    first, *others = services
    start(first)
    wait_until(lambda: "Waiting for a group" in nodes[first].log())
    assert not is_healthy(first)
    for name in others:
        start(name)
    wait_until(lambda: all(map(is_healthy, services)), "three healthy nodes")
    assert is_error(nodes[first].client()("ROLE"), "NOAUTH")
    assert nodes[first].client(password="the password")("ROLE")[0] in (b"master", b"slave")
