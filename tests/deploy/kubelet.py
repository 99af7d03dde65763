"""Stands in for the scheduler and the kubelet: runs each pod at a new IP address, and probes it."""

import asyncio
import http.client
import signal
import threading
import time
from datetime import UTC, datetime

from deploy.cluster_dns import ClusterDns
from deploy.container import Container
from deploy.control_plane import NODE


class Pod(threading.Thread):
    def __init__(self, kubelet, document, site):
        super().__init__(daemon=True)
        self.kubelet, self.document, self.site = kubelet, document, site
        self.name, self.namespace, self.uid = map(
            document["metadata"].get, ("name", "namespace", "uid")
        )
        self.path = f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"
        self.ip = site.node_ip
        self.container = Container(kubelet.api, document, site, kubelet.folder)
        self.container.start()
        self.deleted = threading.Event()
        self.ready = False
        self.restarts = 0
        self.exit_code = None
        # When it last became ready, and when it was told to stop.
        self.ready_at = self.stopped_at = None

    def run(self):
        api = self.kubelet.api
        binding = {"metadata": {"name": self.name}, "target": {"name": NODE}}
        api.request("POST", f"{self.path}/binding", binding)
        self._report()
        self._watch()
        self.stopped_at, self.ready = time.monotonic(), False
        if hook := self.container.spec.get("lifecycle", {}).get("preStop"):
            self.container.execute(*hook["exec"]["command"])
        self.container.signal(signal.SIGTERM)
        grace = self.document["spec"]["terminationGracePeriodSeconds"]
        self.exit_code = self.container.process.wait(grace)
        self.kubelet.free_sites.append(self.site)
        at_once = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.uid}}
        api.request("DELETE", self.path, at_once)

    def kill(self):
        """Deletes the pod, and gives it no time to stop."""
        self.kubelet.api.request("DELETE", self.path)
        self.container.signal(signal.SIGKILL)
        self.deleted.set()

    def probe(self, kind):
        probe = self.container.spec[kind]
        ports = {port["name"]: port["containerPort"] for port in self.container.spec["ports"]}
        port = ports[probe["httpGet"]["port"]]
        link = http.client.HTTPConnection(self.ip, port, timeout=probe["timeoutSeconds"])
        try:
            link.request("GET", probe["httpGet"]["path"])
            return 200 <= link.getresponse().status < 400
        except OSError:
            return False
        finally:
            link.close()

    def _watch(self):
        probe = self.container.spec["readinessProbe"]
        failures = 0
        while not self.deleted.wait(probe["periodSeconds"]):
            if self.container.process.poll() is not None:
                self.restarts += 1
                failures = probe["failureThreshold"]
                self.container.start()
            failures = 0 if self.probe("readinessProbe") else failures + 1
            ready = failures == 0 or (self.ready and failures < probe["failureThreshold"])
            if ready != self.ready:
                self.ready_at = time.monotonic() if ready else self.ready_at
                self.ready = ready
                self._report()

    def _report(self):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        condition = {"type": "Ready", "status": str(self.ready), "lastTransitionTime": now}
        status = {"phase": "Running", "podIP": self.ip, "podIPs": [{"ip": self.ip}]}
        change = {"metadata": {"uid": self.uid}, "status": status | {"conditions": [condition]}}
        self.kubelet.api.request("PATCH", f"{self.path}/status", change)


class Kubelet(threading.Thread):
    """`pods` has every pod that it ever ran, oldest first. None starts during `hold`."""

    def __init__(self, api, network, folder):
        super().__init__(daemon=True)
        self.api, self.network, self.folder = api, network, folder
        self.free_sites = list(network.sites)
        self.pods = []
        self.hold = threading.Lock()
        self.stopping = threading.Event()
        self._dns = ClusterDns()

    def run(self):
        while not self.stopping.wait(0.15):
            listed = {pod["metadata"]["uid"]: pod for pod in self._list("/api/v1/pods")}
            for pod in self.pods:
                document = listed.pop(pod.uid, None)
                if document is None or "deletionTimestamp" in document["metadata"]:
                    pod.deleted.set()
            for document in listed.values():
                site = self.free_sites.pop(0)
                asyncio.run(self.network.renumber(site))
                with self.hold:
                    self.pods.append(Pod(self, document, site))
                self.pods[-1].start()
            self._dns.publish(self._list("/apis/discovery.k8s.io/v1/endpointslices"))

    def _list(self, path):
        return self.api.must("GET", path)["items"]
