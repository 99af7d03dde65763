"""A release of the chart in a namespace of its own, and a client that writes to it."""

import base64
import threading
import time

from harness import Client, Error, is_error, wait_until
from harness.waiting import PATIENCE

QUICK = "minReadySeconds=0,proxy.replicas=1,proxy.maxConnections=100,settings.threads=1"


class Release:
    def __init__(self, kubelet, namespace):
        self.kubelet, self.api, self.namespace = kubelet, kubelet.api, namespace
        self.core = f"/api/v1/namespaces/{namespace}"
        self.apps = f"/apis/apps/v1/namespaces/{namespace}"
        self.domain = f"{namespace}.svc.cluster.local"
        self.values = [QUICK]
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        document = {"metadata": {"name": namespace, "labels": labels}}
        self.api.must("POST", "/api/v1/namespaces", document)
        account = f"{self.core}/serviceaccounts/default"
        wait_until(lambda: self.api.request("GET", account)[0] == 200, "the controllers")

    def apply(self, *values):
        """Installs or upgrades. Values add to the earlier ones."""
        self.values += values
        self.api.helm("upgrade", self.namespace, "--install", "--set", ",".join(self.values))
        return self

    def refusal(self, value):
        values = ",".join([*self.values, value])
        return self.api.helm("upgrade", self.namespace, "--set", values, status=1)

    def settle(self):
        """Waits for what `kubectl rollout status` does."""

        def is_done(workload):
            status, wanted = workload["status"], workload["spec"]["replicas"]
            counts = {status.get(name) for name in ("replicas", "readyReplicas", "updatedReplicas")}
            current = status.get("observedGeneration") == workload["metadata"]["generation"]
            return current and counts == {wanted}

        def all_done():
            assert not any(pod.restarts for pod in self.running("").values())
            lists = [self.api.must("GET", f"{self.apps}/{kind}") for kind in self._WORKLOADS]
            done = all(is_done(workload) for each in lists for workload in each["items"])
            return done and all(pod.ready for pod in self.running().values())

        wait_until(all_done, "the rollout", timeout=3 * PATIENCE)
        return self

    _WORKLOADS = ("statefulsets", "deployments")

    def history(self, prefix="holdfast-g"):
        pods = [pod for pod in self.kubelet.pods if pod.namespace == self.namespace]
        return [pod for pod in pods if pod.name.startswith(prefix)]

    def running(self, prefix="holdfast-g"):
        return {pod.name: pod for pod in self.history(prefix) if pod.exit_code is None}

    def address(self, name):
        return f"{name}.holdfast-pods.{self.domain}:6379"

    def secrets(self):
        data = self.api.must("GET", f"{self.core}/secrets/holdfast")["data"]
        return {name: base64.b64decode(text).decode() for name, text in data.items()}

    def client(self, host):
        return Client((host, 6379), password=self.secrets()["password"])

    def primary(self, group=0):
        def find():
            for pod in self.running(f"holdfast-g{group}-").values():
                with self.client(pod.ip) as client:
                    if client("ROLE")[0] == b"master":
                        return pod

        return wait_until(find, "a primary")

    def holdfast(self, *words, pod="holdfast-g0-0"):
        result = self.running()[pod].container.execute("holdfast", *words)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def evict(self, pod):
        """What `kubectl drain` asks. Returns the HTTP status."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        return self.api.request("POST", f"{pod.path}/eviction", eviction)[0]

    def delete_volume(self, name):
        self.api.must("DELETE", f"{self.core}/persistentvolumeclaims/data-{name}")

    def await_successor(self, pod):
        def find():
            found = self.running().get(pod.name)
            return found is not pod and found and found.ready and found

        return wait_until(find, f"a new {pod.name}")

    def close(self):
        for kind in self._WORKLOADS:
            self.api.must("DELETE", f"{self.apps}/{kind}")
        self.api.must("DELETE", f"{self.apps}/replicasets")
        for pod in self.running("").values():
            pod.kill()
        for pod in self.history(""):
            pod.join()


class Writer(threading.Thread):
    """Appends 0, 1, 2... to a list through the Service. It follows MOVED, and otherwise connects
    anew only when its connection is closed, as the plainest client does."""

    def __init__(self, release, key):
        super().__init__(daemon=True)
        self._key, self._password = key, release.secrets()["password"]
        self._service = self._host = f"holdfast.{release.domain}"
        self._client = None
        self._stopping = threading.Event()
        self.acknowledged = []
        self.longest_pause = 0.0
        self.start()
        self.await_progress()

    def await_progress(self):
        count = len(self.acknowledged)
        wait_until(lambda: len(self.acknowledged) > count + 1, f"writes to {self._key}")

    def verify(self):
        """Stops, and checks that each acknowledged write is there, once and in order."""
        self.await_progress()
        self._stopping.set()
        self.join()
        stored = wait_until(lambda: self._call("LRANGE", self._key, 0, -1))
        numbers = [int(text) for text in stored]
        assert numbers == sorted(set(numbers))
        assert set(self.acknowledged) <= set(numbers)

    def run(self):
        number, last = 0, None
        while not self._stopping.wait(0.02):
            if self._call("RPUSH", self._key, number):
                now = time.monotonic()
                self.longest_pause = max(self.longest_pause, now - (last or now))
                last = now
                self.acknowledged.append(number)
            number += 1

    def _call(self, *command):
        try:
            if self._client is None:
                self._client = Client((self._host, 6379))
                self._client("AUTH", self._password)
            reply = self._client(*command)
            if not is_error(reply, "MOVED"):
                return None if isinstance(reply, Error) else reply
            self._host = reply.text.split()[2].rpartition(":")[0]
        except OSError:
            self._host = self._service
        if self._client is not None:
            self._client.close()
        self._client = None
        return None
