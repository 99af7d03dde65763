// Usage: node redlock.js PORT PORT PORT, of independent nodes.
// Prints "busy" when one of them may be killed, and goes on once it has read a line.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import Redis from "ioredis";
import Redlock4 from "redlock";
import Redlock5 from "redlock5";

const HOUR = 3_600_000;
const nodes = process.argv.slice(2).map((port) => {
  const options = { host: "127.0.0.1", port: Number(port), enableOfflineQueue: false };
  return new Redis({ ...options, retryStrategy: null }).on("error", () => {});
});
await Promise.all(nodes.map((node) => once(node, "ready")));

async function exercise(Redlock, names) {
  const patient = new Redlock(nodes, { retryCount: 10_000, retryDelay: 5, retryJitter: 5 });
  const hasty = new Redlock(nodes, { retryCount: 0 });
  // Version 5 keeps the nodes that it has won while it retries, so three clients with one node each
  // would wait for the hour to pass. A failed acquire gives them back.
  const acquire = async () => {
    for (let tries = 0; tries < 10_000; tries++) {
      const lock = await hasty.acquire(names, HOUR).catch(() => null);
      if (lock) return lock;
      await setTimeout(Math.random() * 10);
    }
    assert.fail("the lock never came free");
  };

  let inside = 0;
  const takeTurns = async () => {
    for (let turn = 0; turn < 5; turn++) {
      const lock = await acquire();
      assert.equal(++inside, 1);
      await nodes[0].ping();
      inside--;
      await patient.release(lock);
    }
  };
  await Promise.all([takeTurns(), takeTurns(), takeTurns()]);

  const lock = await patient.extend(await acquire(), 2 * HOUR);
  await assert.rejects(hasty.acquire(names, HOUR));
  await patient.release(lock);
}

async function exerciseBoth(round) {
  await exercise(Redlock4, [`${round}:4:a`, `${round}:4:b`]);
  await exercise(Redlock5.default ?? Redlock5, [`${round}:5:a`, `${round}:5:b`]);
}

await exerciseBoth("whole");
console.log("busy");
await once(process.stdin, "data");
await exerciseBoth("degraded");
for (const node of nodes) node.disconnect();
