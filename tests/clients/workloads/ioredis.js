// Usage: node ioredis.js PORT
import assert from "node:assert/strict";
import { once } from "node:events";
import Redis from "ioredis";

for (const protocol of [2, 3]) {
  const redis = new Redis({ host: "127.0.0.1", port: Number(process.argv[2]), db: protocol, protocol });
  const other = redis.duplicate();

  const names = Array.from({ length: 300 }, (_, n) => `user:${n}`);
  await redis.pipeline(names.map((name, n) => ["hset", name, "visits", n])).exec();
  assert.deepEqual(await redis.hgetall("user:7"), { visits: "7" });
  const scanned = await redis.scanStream({ match: "user:*" }).toArray();
  assert.deepEqual(new Set(scanned.flat()), new Set(names));

  await redis.watch("stock");
  await other.set("stock", 5);
  assert.equal(await redis.multi().decr("stock").exec(), null);
  assert.deepEqual(await redis.multi().decr("stock").get("stock").exec(), [[null, 4], [null, "4"]]);

  redis.defineCommand("take", { numberOfKeys: 1, lua: "return redis.call('DECRBY', KEYS[1], ARGV[1])" });
  assert.equal(await redis.take("stock", 1), 3);
  await redis.script("FLUSH");
  assert.equal(await redis.take("stock", 1), 2);

  const popped = other.blpop("inbox", 0);
  await redis.rpush("inbox", "letter");
  assert.deepEqual(await popped, ["inbox", "letter"]);

  await other.psubscribe("news.*");
  const heard = once(other, "pmessage");
  await redis.publish("news.today", "rain");
  assert.deepEqual(await heard, ["news.*", "news.today", "rain"]);

  await Promise.all([redis.quit(), other.quit()]);
}
