"""Stands in for the cluster's DNS, with names from the real EndpointSlices.

A Service's name gives its ready pods' addresses, which stands in for kube-proxy as well. Answers,
also that a name does not exist, stay in a cache for a while.
"""

import socket
import struct
import threading
import time

CACHE_SECONDS = 1.0


class ClusterDns:
    def __init__(self):
        self._names = {}
        self._cache = {}
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("0.0.0.0", 53))
        threading.Thread(target=self._serve, daemon=True).start()

    def publish(self, endpoint_slices):
        names = {}
        for piece in endpoint_slices:
            service = piece["metadata"]["labels"]["kubernetes.io/service-name"]
            domain = f"{service}.{piece['metadata']['namespace']}.svc.cluster.local"
            for endpoint in piece["endpoints"] or []:
                if not endpoint["conditions"]["ready"]:
                    continue
                names.setdefault(domain, []).extend(endpoint["addresses"])
                if "hostname" in endpoint:
                    names[f"{endpoint['hostname']}.{domain}"] = endpoint["addresses"]
        self._names = names

    def _addresses(self, name):
        if self._cache.get(name, (0,))[0] < time.monotonic():
            self._cache[name] = time.monotonic() + CACHE_SECONDS, self._names.get(name, [])
        return self._cache[name][1]

    def _serve(self):
        while True:
            query, sender = self._socket.recvfrom(4096)
            labels, at = [], 12
            while length := query[at]:
                labels.append(query[at + 1 : at + 1 + length].decode())
                at += 1 + length
            known = self._addresses(".".join(labels))
            wanted = known if query[at + 1 : at + 3] == b"\0\1" else []
            reply = query[:2] + struct.pack(
                "!5H", 0x8580 if known else 0x8583, 1, len(wanted), 0, 0
            )
            reply += query[12 : at + 5]
            for address in wanted:
                reply += struct.pack("!3HIH", 0xC00C, 1, 1, 1, 4) + socket.inet_aton(address)
            self._socket.sendto(reply, sender)
