import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Deg, FLOOR, type Question, resolve } from 'deg';
import { ROOT, random, SERVER } from './support.js';

const choice = { kind: 'choice', options: { a: '', b: '' } } as const;
const yesno = { kind: 'yesno', question: '?' } as const;
const score = { kind: 'score', levels: ['low', 'middle', 'high'] } as const;

test("the server's vectors", () => {
  const vectors: { name: string; probabilities: number[]; floors: number[]; pick: number | null }[] = JSON.parse(
    readFileSync(`${ROOT}/schema/testdata/floors.json`, 'utf8'),
  );
  const named = <T>(values: T[]) => Object.fromEntries(values.entries());
  assert.ok(vectors.length);
  for (const { name, probabilities, floors, pick } of vectors) {
    const question = { kind: 'choice', options: named(floors.map(String)), floors: named(floors) } as const;
    const { answer, abstained } = resolve(question, { probabilities: named(probabilities) });
    assert.deepEqual([answer, abstained], [pick === null ? null : String(pick), pick === null], name);
  }
});

test('random floors give what the server gives', async () => {
  const next = random(1);
  const options = { billing: 'Money', sales: 'Quotes', legal: 'Threats' };
  const seen = new Set<string>();
  for (let round = 0; round < 60; round++) {
    const [floor, floors] = [next() * 0.6, { billing: next() * 0.6, sales: next() * 0.6 }];
    const { answers } = await new Deg(SERVER).systemone({
      state: `Ticket ${round}`,
      questions: { desk: { type: 'choice', criteria: options } },
      options: { min_confidence: { default: floor, desk: floors } },
    });
    const { answer } = resolve({ kind: 'choice', options, floor, floors }, answers.desk);
    assert.equal(answer, answers.desk.abstention === 'passed' ? answers.desk.choice : null);
    seen.add(answers.desk.x_fell_back_from ? 'fell' : `${answers.desk.abstention}`);
  }
  assert.deepEqual([...seen].sort(), ['abstained', 'fell', 'passed']);
});

test('each kind has its type of answer', () => {
  const cases: [Question, unknown, unknown, number][] = [
    [choice, { type: 'choice', choice: 'b', confidence: 0.2, probabilities: { a: 0.4, b: FLOOR } }, 'b', 0.6],
    [yesno, { type: 'noul', noul: 0.9 }, true, 0.9],
    [{ ...yesno, floor: 0.68 }, { type: 'noul', noul: 0.32 }, false, 0.68],
    [yesno, { probabilities: { true: 0.45, false: 0.55 } }, null, 0.55],
    [score, { type: 'score', score: 0.6, probabilities: { 0: 0.7, 1: 0, 2: 0.29 } }, 0, 0.7],
  ];
  for (const [question, raw, answer, confidence] of cases) {
    const resolved = resolve(question, raw);
    assert.deepEqual([resolved.answer, resolved.confidence], [answer, confidence]);
  }
});

test('a malformed answer abstains', () => {
  const cases: [Question, unknown][] = [
    ...[{ a: 1 }, { a: 1, c: 0 }, { a: 1, b: 0, c: 0 }, { a: 0.7, b: 0.2 }, { a: 1.5, b: -0.5 }, [1, 0], null]
      .concat([
        { a: Number.NaN, b: 1 },
        { a: '1' as never, b: 0 },
      ])
      .map((probabilities): [Question, unknown] => [choice, { probabilities }]),
    [choice, { choice: 'c', probabilities: { a: 1, b: 0 } }],
    [choice, 'a'],
    [yesno, { type: 'noul', noul: 2 }],
    [yesno, { type: 'refusal' }],
    [score, { type: 'score', score: 2 }],
  ];
  for (const [question, raw] of cases) {
    const { answer, abstained, reason } = resolve(question, raw);
    assert.deepEqual([answer, abstained], [null, true]);
    assert.match(`${reason}`, /^malformed answer/);
  }
});

test("a mistake in a question is the program's", () => {
  for (const question of [
    { ...choice, floors: { c: 1 } },
    { ...yesno, floor: 60 },
    { kind: 'noul' },
    { kind: 'score' },
  ]) {
    assert.throws(() => resolve(question as Question, {}), /^TypeError: the question: /);
  }
});
