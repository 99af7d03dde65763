// Sets one key after another through a Cluster client with default options, and prints the number
// of each that was acknowledged. An error that reaches the application is printed, and the next
// key tried.
const { setTimeout: sleep } = require("node:timers/promises");

const [library, ...ports] = process.argv.slice(2);
const nodes = ports.map((port) => ({ host: "127.0.0.1", port: Number(port) }));

const connectors = {
  async ioredis() {
    const { Cluster } = require("ioredis");
    return new Cluster(nodes).on("error", () => {});
  },
  async "node-redis"() {
    const { createCluster } = require("redis");
    const client = createCluster({ rootNodes: nodes.map((socket) => ({ socket })) });
    await client.on("error", () => {}).connect();
    return client;
  },
};

connectors[library]().then(async (client) => {
  for (let number = 0; ; number++) {
    await client.set(`${library}:${number}`, String(number)).then(
      () => console.log(String(number)),
      (error) => console.log(`error: ${error.name}: ${error.message}`),
    );
    await sleep(5);
  }
});
