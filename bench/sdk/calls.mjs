// Times the TypeScript SDK's calls beside fetch's. main.go runs it.

import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { Deg, decide, deg } from '../../sdk/typescript/dist/index.js';

const job = await json(process.stdin);
const client = new Deg(job.url);
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

async function timed(call) {
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  await call();
  const { user, system } = process.cpuUsage(cpu);
  return { wall: performance.now() - wall, cpu: (user + system) / 1000 };
}

async function compare(name, route, call) {
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(job[route]) };
  const raw = async () => {
    const response = await fetch(`${job.url}/v1/${route}`, init);
    assert.ok((await response.text()) && response.ok);
  };
  const pairs = [];
  for (let i = 0; i < 1.5 * job.calls; i++) pairs.push([await timed(raw), await timed(call)]);
  const warm = pairs.slice(-job.calls);
  const [added, cpu] = ['wall', 'cpu'].map((clock) => median(warm.map(([plain, sdk]) => sdk[clock] - plain[clock])));
  return { name: `TypeScript ${name}`, raw: median(warm.map(([plain]) => plain.wall)), added, cpu };
}

const kinds = {
  noul: ({ instructions }) => ({ kind: 'yesno', question: instructions }),
  choice: ({ instructions, criteria }) => ({ kind: 'choice', instructions, options: criteria }),
  score: ({ instructions, criteria }) => ({ kind: 'score', instructions, levels: criteria }),
};
const asked = Object.entries(job.systemone.questions);
const questions = Object.fromEntries(asked.map(([name, question]) => [name, kinds[question.type](question)]));
const backends = [deg({ url: job.url })];
const decided = async () => assert.ok((await decide(job.systemone.state, questions, { backends })).team.probabilities);

const rows = [
  await compare('fill', 'fill', () => client.fill(job.fill)),
  await compare('systemone', 'systemone', () => client.systemone(job.systemone)),
  await compare('decisions.create', 'decisions', () => client.decisions.create(job.decisions)),
  await compare('decide', 'systemone', decided),
];
console.log(JSON.stringify(rows));
