// Usage: node bullmq_failover.js SENTINEL_PORT...
// Prints "busy" once jobs are flowing, and goes on adding them until its input ends. Every job that
// was accepted must then complete.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { Queue, Worker } from "bullmq";

const sentinels = process.argv.slice(2).map((port) => ({ host: "127.0.0.1", port: Number(port) }));
const connection = { sentinels, name: "mymaster" };
const queue = new Queue("jobs", { connection });
// A job whose reply was lost with the primary comes back once its lock has run out.
const recovery = { lockDuration: 1000, stalledInterval: 500, maxStalledCount: 100, runRetryDelay: 100 };
const done = new Set();
const worker = new Worker("jobs", async (job) => void done.add(job.id), { connection, concurrency: 4, ...recovery });
for (const part of [queue, worker]) part.on("error", (error) => console.error(error.message));

let toAdd = Infinity;
process.stdin.on("end", () => (toAdd = 50)).resume();
const accepted = [];
for (let n = 0; toAdd > 0; n++, toAdd--) {
  try {
    accepted.push((await queue.add("job", {}, { jobId: `job-${n}`, delay: n % 5 ? 0 : 300 })).id);
  } catch (error) {
    console.error(error.message);
  }
  if (n === 100) console.log("busy");
  await setTimeout(2);
}

for (const id of accepted) {
  let state;
  while ((state = await queue.getJobState(id)) !== "completed") {
    assert.ok(state !== "unknown" && state !== "failed", `${id} is ${state}`);
    await setTimeout(20);
  }
  assert.ok(done.has(id), `${id} never ran`);
}
console.log(accepted.length);
await Promise.all([worker.close(true), queue.close()]);
process.exit(0);
