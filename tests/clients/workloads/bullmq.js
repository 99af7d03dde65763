// Usage: node bullmq.js PORT
import assert from "node:assert/strict";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

const connection = { host: "127.0.0.1", port: Number(process.argv[2]) };
const queue = new Queue("sums", { connection });
const events = new QueueEvents("sums", { connection, lastEventId: "0" });
const flows = new FlowProducer({ connection });

async function sum(job) {
  if (job.name === "flaky" && job.attemptsMade === 0) throw new Error("the first attempt fails");
  const children = Object.values(await job.getChildrenValues());
  return children.reduce((total, value) => total + value, job.data.value);
}
const workers = ["sums", "parts"].map((name) => new Worker(name, sum, { connection, concurrency: 4 }));
const results = (jobs) => Promise.all(jobs.map((job) => job.waitUntilFinished(events)));
events.setMaxListeners(0);
queue.setMaxListeners(0);

const values = Array.from({ length: 50 }, (_, n) => n + 1);
const plain = values.map((value) => ({ name: "plain", data: { value }, opts: { priority: value % 3 } }));
assert.deepEqual(await results(await queue.addBulk(plain)), values);

const delayed = await queue.add("delayed", { value: 1 }, { delay: 200 });
const flaky = await queue.add("flaky", { value: 2 }, { attempts: 2, backoff: 20 });
assert.deepEqual(await results([delayed, flaky]), [1, 2]);
assert.ok((await queue.getJob(delayed.id)).processedOn >= delayed.timestamp + 200);

const part = (value, children) => ({ name: "part", queueName: "parts", data: { value }, children });
const tree = [part(10), part(20, [part(300), part(400)])];
const flow = await flows.add({ name: "total", queueName: "sums", data: { value: 1 }, children: tree });
assert.deepEqual(await results([flow.job]), [731]);

assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 53, failed: 0 });
assert.equal((await queue.getWorkers()).length, 1);
await Promise.all(workers.map((worker) => worker.close()));
await queue.obliterate();
assert.equal(await queue.getCompletedCount(), 0);
await Promise.all([queue, events, flows].map((part) => part.close()));
