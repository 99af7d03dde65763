// Usage: node bullmq_speed.js PORT JOBS QUEUE
// For tools/bench. Adds empty jobs while a worker completes them, and prints how long that took.
import { Queue, Worker } from "bullmq";

const [port, jobs] = process.argv.slice(2).map(Number);
const name = process.argv[4];
const connection = { host: "127.0.0.1", port };
const queue = new Queue(name, { connection });
const worker = new Worker(name, async () => {}, { connection, concurrency: 100 });
await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

let completed = 0;
const done = new Promise((resolve) => worker.on("completed", () => ++completed === jobs && resolve()));
const job = { name: "empty", data: {}, opts: { removeOnComplete: true } };
const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
for (let left = jobs; left > 0; left -= 500) await queue.addBulk(Array(Math.min(left, 500)).fill(job));
await done;
const { user, system } = process.cpuUsage(cpuBefore);
console.log(JSON.stringify({ seconds: (performance.now() - began) / 1e3, cpu_seconds: (user + system) / 1e6 }));
await Promise.all([worker.close(), queue.close()]);
