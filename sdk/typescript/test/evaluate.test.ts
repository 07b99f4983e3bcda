import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { deg, evaluate, type Report, rules } from 'deg';
import { ROOT, SERVER } from './support.js';

const header = { decision: 'desk', question: { kind: 'choice', options: { billing: 'Money', sales: 'Quotes' } } };
const recorded = (billing: number, sales: number) => ({ type: 'choice', probabilities: { billing, sales } });
const lines = (...records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const file = lines(
  { ...header, version: 1, partly_refreshed: true, note: 'Made up' },
  { state: 'refund', expect: 'billing', jev: recorded(0.9, 0.1), ms: 12 },
  { state: 'price of a refund', expect: ['billing', 'sales'], jev: recorded(0.3, 0.7) },
  { state: 'hello', expect: null, jev: recorded(0.55, 0.45) },
  { state: 'no refund, a quote', expect: 'sales', jev: recorded(0.65, 0.35) },
  { state: { text: 'quote' }, expect: 'sales' },
);
const counts = ({ cases, agree, abstained, clearWrong, unanswered }: Report) => [
  cases,
  agree,
  abstained,
  clearWrong,
  unanswered,
];

test('a replay, at two floors', async () => {
  const report = await evaluate(file);
  assert.deepEqual(counts(report), [5, 3, 2, 1, 1]);
  assert.deepEqual([report.clearWrongRate, report.partlyRefreshed, report.results[3]?.line], [0.2, true, 5]);
  assert.deepEqual(counts(await evaluate(file, undefined, { floor: 0.8 })), [5, 2, 4, 0, 1]);
  assert.deepEqual(await evaluate(`\ufeff${file.replaceAll('\n', '\r\n')}\r\n`), report);
});

test('a replay counts as deg eval does', async () => {
  writeFileSync('desk.jsonl', file);
  const flags = ['--json', '--max-clear-wrong', '1'];
  const printed = execFileSync(`${ROOT}/bin/deg`, ['eval', ...flags, 'desk.jsonl'], { env: {}, encoding: 'utf8' });
  const [theirs] = JSON.parse(printed).files;
  assert.deepEqual(counts(await evaluate(file)), counts({ ...theirs, clearWrong: theirs.clear_wrong }));
});

test('a chain of backends', async () => {
  const obvious = rules((state) => (/refund/.test(state) ? 'billing' : undefined));
  assert.deepEqual(counts(await evaluate(file, [obvious])), [5, 3, 2, 1, 2]);
  const { results } = await evaluate(file, [obvious, deg({ url: SERVER, leaves: true })]);
  assert.deepEqual(
    results.map(({ answer }) => answer.by),
    ['rules', 'rules', 'deg', 'rules', 'deg'],
  );
});

test('a bad file is refused with its line', async () => {
  const cases: [string, RegExp][] = [
    ['', /empty/],
    [[...file].join('\0'), /UTF-16/],
    [lines(header), /line 1: no cases/],
    [lines({ version: 2 }), /line 1: .*version 2/],
    [lines({ ...header, question: { kind: 'rank' } }), /line 1: question: kind/],
    [`${lines(header)}\n{"state": `, /line 3: expected one JSON object/],
    [lines(header, { state: '' }), /line 2: .*no expect/],
    [lines(header, { state: '', expect: 'biling' }), /line 2: expect must be .*billing/],
  ];
  for (const [text, message] of cases) await assert.rejects(evaluate(text, []), message);
});
