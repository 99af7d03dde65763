"""Runs a pod's container as its specification says, with namespaces and chroot for an engine.

The image is this machine's /usr and the programs under test. The process is number 1, has the
pod's user and no capabilities, and can write only to the pod's writable volumes.
"""

import base64
import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from deploy.programs import program
from harness import BUILD_DIR, ROOT, wait_until


class Container:
    def __init__(self, api, pod, site, folder):
        self._api, self._pod, self._site = api, pod, site
        self._volumes = folder / "volumes"
        self._folder = folder / pod["metadata"]["uid"]
        self._folder.mkdir()
        (self.spec,) = pod["spec"]["containers"]
        self._user = pod["spec"]["securityContext"]
        self._environment = {each["name"]: self._value(each) for each in self.spec.get("env", [])}
        self._environment["PATH"] = "/image:/usr/bin:/usr/sbin"
        self._environment["TSAN_OPTIONS"] = "halt_on_error=1:suppressions=/etc/tsan.supp"
        self.process = self.pid = None

    def start(self):
        command = [
            re.sub(r"\$\((\w+)\)", lambda name: self._environment[name[1]], word)
            for word in self.spec["command"]
        ]
        script = [*self._mounts(), ["exec", "chroot", ".", *self._as_user(), *command]]
        root = self._folder / "root"
        root.mkdir(exist_ok=True)
        script = [["mount", "-t", "tmpfs", "-o", "mode=755", "root", root], ["cd", root], *script]
        text = "\n".join(shlex.join(map(str, line)) for line in script)
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*self._site.enter(), "unshare", "--mount", "--pid", "--fork", "sh", "-ec", text],
                env=self._environment,
                stdout=log,
                stderr=log,
                umask=0o022,
            )
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        self.pid = int(wait_until(children.read_text, "the container's process"))

    def signal(self, number):
        with suppress(ProcessLookupError):
            if self.process.poll() is None:
                os.kill(self.pid, number)

    def execute(self, *command):
        """As `kubectl exec`."""
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--pid", "--root", "--wd"]
        words = [*enter, *self._as_user(), *command]
        return subprocess.run(
            words, env=self._environment, capture_output=True, text=True, check=False
        )

    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def _as_user(self):
        user = self._user
        ids = [f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}"]
        return ["setpriv", *ids, f"--groups={user['fsGroup']}", "--no-new-privs"]

    def _mounts(self):
        namespace = self._pod["metadata"]["namespace"]
        etc = self._folder / "etc"
        etc.mkdir(exist_ok=True)
        (etc / "resolv.conf").write_text(
            f"search {namespace}.svc.cluster.local svc.cluster.local cluster.local\n"
            f"nameserver {self._site.client_ip}\noptions ndots:5\n"
        )
        shutil.copy(ROOT / "tests/tsan.supp", etc)
        image = (
            program("haproxy").parent if self.spec["image"].startswith("haproxy:") else BUILD_DIR
        )
        binds = [("/usr", "usr", "ro"), (image, "image", "ro"), (etc, "etc", "ro")]
        volumes = {volume["name"]: volume for volume in self._pod["spec"]["volumes"]}
        for mount in self.spec["volumeMounts"]:
            source = self._volume(volumes[mount["name"]])
            binds.append((source, mount["mountPath"][1:], "ro" if "readOnly" in mount else "rw"))
        yield ["mkdir", "dev", "proc", *(target for _, target, _ in binds)]
        yield ["cp", "--no-dereference", *Path("/").glob("lib*"), "/bin", "."]
        yield ["mount", "--rbind", "/dev", "dev"]
        yield ["mount", "-t", "proc", "proc", "proc"]
        for source, target, mode in binds:
            yield ["mount", "--bind", "-o", mode, source, target]
        if self.spec["securityContext"]["readOnlyRootFilesystem"]:
            yield ["mount", "-o", "remount,ro,bind", "."]

    def _volume(self, volume):
        path, files, mode = self._folder / volume["name"], {}, 0
        if claim := volume.get("persistentVolumeClaim"):
            found = self._get("persistentvolumeclaims", claim["claimName"])
            path = self._volumes / found["metadata"]["uid"]
            (path / "lost+found").mkdir(0o700, parents=True, exist_ok=True)
        elif source := volume.get("configMap"):
            data, mode = self._get("configmaps", source["name"])["data"], source["defaultMode"]
            files = {name: text.encode() for name, text in data.items()}
        elif source := volume.get("secret"):
            data, mode = self._get("secrets", source["secretName"])["data"], source["defaultMode"]
            files = {name: base64.b64decode(text) for name, text in data.items()}
        path.mkdir(exist_ok=True)
        os.chown(path, 0, self._user["fsGroup"])
        path.chmod(0o2775)
        for name, content in files.items():
            (path / name).write_bytes(content)
            (path / name).chmod(mode)
        return path

    def _value(self, variable):
        source = variable["valueFrom"]
        if field := source.get("fieldRef"):
            section, name = field["fieldPath"].split(".")
            return self._pod[section][name]
        secret = source["secretKeyRef"]
        return base64.b64decode(
            self._get("secrets", secret["name"])["data"][secret["key"]]
        ).decode()

    def _get(self, kind, name):
        namespace = self._pod["metadata"]["namespace"]
        return self._api.must("GET", f"/api/v1/namespaces/{namespace}/{kind}/{name}")
