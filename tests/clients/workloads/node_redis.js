// Usage: node node_redis.js PORT
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { createClient } from "redis";

const socket = { host: "127.0.0.1", port: Number(process.argv[2]) };
const redis = await createClient({ socket, name: "workload" }).connect();
const cached = await createClient({ socket, RESP: 3, clientSideCache: { maxEntries: 10 } }).connect();

await redis.zAdd("board", [{ score: 0.1, value: "ann" }, { score: 2, value: "bob" }]);
assert.deepEqual(await redis.zRangeWithScores("board", 0, 0), [{ score: 0.1, value: "ann" }]);
assert.deepEqual(await redis.multi().set("n", "1").incr("n").exec(), ["OK", 2]);

await redis.xGroupCreate("events", "readers", "$", { MKSTREAM: true });
const id = await redis.xAdd("events", "*", { kind: "login" });
const [{ messages }] = await redis.xReadGroup("readers", "first", { key: "events", id: ">" });
assert.deepEqual(messages.map((entry) => [entry.id, entry.message.kind]), [[id, "login"]]);
assert.equal(await redis.xAck("events", "readers", id), 1);

await redis.functionLoad("#!lua name=l\nredis.register_function('get', function(keys) return redis.call('GET', keys[1]) end)");
assert.equal(await redis.fCall("get", { keys: ["n"] }), "2");

assert.deepEqual([await cached.get("n"), await cached.get("n")], ["2", "2"]);
assert.equal(cached.clientSideCache.stats().hitCount, 1);
await redis.set("n", "3");
while ((await cached.get("n")) !== "3") await setTimeout(5);

let hear;
const heard = new Promise((resolve) => (hear = resolve));
await cached.subscribe("news", hear);
await redis.publish("news", "rain");
assert.equal(await heard, "rain");

await Promise.all([redis.close(), cached.close()]);
