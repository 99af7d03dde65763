// A writer on ioredis or node-redis. sentinel_writers.py says what it does.
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(import.meta.url);
const [library, count, ...ports] = process.argv.slice(2);
const sentinels = ports.map((port) => ({ host: "127.0.0.1", port: Number(port) }));

const connectors = {
  async ioredis() {
    const Redis = require("ioredis");
    const client = new Redis({ name: "mymaster", sentinels }).on("error", () => {});
    return [require("ioredis/package.json").version, (member) => client.sadd(library, member)];
  },
  async "node-redis"() {
    const { createSentinel } = require("redis");
    const client = createSentinel({ name: "mymaster", sentinelRootNodes: sentinels });
    await client.on("error", () => {}).connect();
    return [require("redis/package.json").version, (member) => client.sAdd(library, member)];
  },
};

const [version, add] = await connectors[library]();
console.log(`version ${version}`);
for (let number = 0; number < Number(count); number++) {
  await add(String(number)).then(
    () => console.log(`ok ${number} ${Date.now() / 1000}`),
    (error) => console.log(`error ${error.name}: ${error.message}`),
  );
  await sleep(10);
}
process.exit();
