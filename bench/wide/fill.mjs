// Prints the milliseconds of each of the TypeScript SDK's calls. features.go runs it.

import { json } from 'node:stream/consumers';
import { Deg } from '../../sdk/typescript/dist/index.js';

const job = await json(process.stdin);
const client = new Deg(job.url);
const times = [];
for (const body of job.bodies) {
  const started = performance.now();
  await client.fill(body);
  times.push(performance.now() - started);
}
console.log(JSON.stringify(times));
