"""Redis with two replicas and three Sentinels, on loopback."""

from harness import Redis, wait_until
from harness.group import role_of


def record(reply):
    """One of Sentinel's, from RESP2, with its fields in their order."""
    texts = [each.decode() for each in reply]
    return dict(zip(texts[::2], texts[1::2], strict=True))


class RedisSentinel(Redis):
    base_flags = ()

    def _has_loaded(self):
        try:
            with self.client() as client:
                return bool(client.must("PING"))
        except ConnectionError:
            return False


class WatchedRedis:
    """`make_server` is as the fixture of that name."""

    def __init__(self, make_server, down_after_ms):
        flags = ("--repl-diskless-sync-delay", 0)
        first = make_server(*flags, kind=Redis).start()
        flags += ("--replicaof", "127.0.0.1", first.port)
        self.nodes = [first, *(make_server(*flags, kind=Redis).start() for _ in range(2))]
        client = first.client()
        wait_until(lambda: str(client.info("replication")).count("state=online") == 2)
        self.sentinels = [make_server("--sentinel", kind=RedisSentinel) for _ in self.nodes]
        for sentinel in self.sentinels:
            sentinel.config = sentinel.dir / "sentinel.conf"
            sentinel.config.write_text(
                f"sentinel monitor mymaster 127.0.0.1 {first.port} 2\n"
                f"sentinel down-after-milliseconds mymaster {down_after_ms}\n"
                # After a split vote, the next try waits for twice this.
                "sentinel failover-timeout mymaster 3000\n"
            )
            sentinel.start()
        for sentinel in self.sentinels:
            client = sentinel.client()
            wait_until(lambda c=client: self._knows_all(c), "the Sentinels to meet")

    @staticmethod
    def _knows_all(client):
        replicas, others = (
            [record(each) for each in client.must("SENTINEL", kind, "mymaster")]
            for kind in ("REPLICAS", "SENTINELS")
        )
        links = [each["master-link-status"] for each in replicas]
        return links == ["ok"] * 2 and [each["flags"] for each in others] == ["sentinel"] * 2

    def primary(self, among=None):
        """Waits until one of the nodes says that it is the primary."""
        nodes = among or self.nodes
        return wait_until(lambda: next((n for n in nodes if role_of(n) == b"master"), None))
