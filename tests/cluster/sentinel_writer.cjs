// Adds numbers to a set through a Sentinel client with default options, and prints each one
// acknowledged. A command that fails ends the process.
const { setTimeout: sleep } = require("node:timers/promises");

const [library, ...ports] = process.argv.slice(2);
const sentinels = ports.map((port) => ({ host: "127.0.0.1", port: Number(port) }));

const connectors = {
  async ioredis() {
    const Redis = require("ioredis");
    const client = new Redis({ name: "mymaster", sentinels }).on("error", () => {});
    return (member) => client.sadd("numbers", member);
  },
  async "node-redis"() {
    const { createSentinel } = require("redis");
    const client = createSentinel({ name: "mymaster", sentinelRootNodes: sentinels });
    await client.on("error", () => {}).connect();
    return (member) => client.sAdd("numbers", member);
  },
};

connectors[library]().then(async (add) => {
  for (let number = 0; ; number++) {
    await add(String(number));
    console.log(String(number));
    await sleep(2);
  }
});
