import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import * as sdk from 'deg';
import { z } from 'zod';
import * as z3 from 'zod/v3';
import { reply, SERVER, STRICT, type Step, scripted } from './support.js';

const { Deg } = sdk;
const client = new Deg(SERVER);
const text = '🙂 Order AB-1234 was charged twice.';
const pattern = '^[A-Z]{2}-\\d{4}$';
const order = z.object({ id: z.string().regex(new RegExp(pattern)) });
const urgent = { urgent: { type: 'noul', instructions: 'Is it urgent?' } } as const;

test('fill parses with zod, and its spans slice the text', async () => {
  const schema = order.extend({ level: z.literal([1, 2, 3]).transform((level) => -level) });
  const { value, meta } = await client.fill({ context: text, schema });
  assert.equal(value.id, 'AB-1234');
  assert.ok([-1, -2, -3].includes(value.level));
  assert.equal(text.slice(...(meta['/id']?.span ?? [])), 'AB-1234');
  const plain = await client.fill({ context: text, schema: { pattern }, options: { offset_unit: 'bytes' } });
  assert.deepEqual([plain.value, plain.meta['']?.span], ['AB-1234', [11, 18]]);
});

test('systemone, decisions and compileSchema', async () => {
  const id = { type: 'extract', instructions: 'Which order?' } as const;
  const { answers, usage } = await client.systemone({ state: text, questions: urgent, model: 'jev-latest' });
  const decision = await client.decisions.create({
    input: text,
    questions: [
      { type: 'predicate', instructions: 'Is it urgent?' },
      { ...id, name: 'id' },
    ],
  });
  assert.equal(decision.answers[0].probability, answers.urgent.noul);
  assert.equal(decision.answers[1].name, 'id');
  assert.ok(usage.input_tokens > 0);
  assert.deepEqual((await client.compileSchema(order)).fields, [{ pointer: '/id', mode: 'extract' }]);
});

test('every call asks for UTF-16 offsets, with the model and the key', async (t) => {
  const { url, seen } = await scripted(t, reply(200, {}));
  const mocked = new Deg({ url: `${url}/behind/v1/`, apiKey: 'key\n', model: 'mine' });
  await mocked.systemone({ state: '', questions: {} });
  await mocked.decisions.create({ input: '', questions: [], model: 'other' });
  const options = { offset_unit: 'utf16' };
  assert.deepEqual(
    seen.map(({ request, body }) => [request.url, request.headers.authorization, body]),
    [
      ['/behind/v1/systemone', 'Bearer key', { state: '', questions: {}, model: 'mine', options }],
      ['/behind/v1/decisions', 'Bearer key', { input: '', questions: [], model: 'other', options }],
    ],
  );
});

test('errors are typed', async () => {
  const strict = new Deg(STRICT);
  const long = 'word '.repeat(2000);
  const predicate = [{ type: 'predicate', instructions: 'Long?' }] as const;
  const cases: [() => Promise<unknown>, new (...parts: never[]) => Error, RegExp][] = [
    [() => strict.compileSchema({ items: { $ref: '#/b' } }), sdk.SchemaError, /\/items\/\$ref/],
    [() => strict.fill({ context: 'none', schema: order }), sdk.UnfillableError, /\/id/],
    [() => strict.fill({ context: text, schema: order, model: 'other' }), sdk.NotFoundError, /other/],
    [() => strict.fill({ context: long, schema: order }), sdk.LimitError, /token limit/],
    [() => strict.systemone({ state: long, questions: urgent }), sdk.LimitError, /token limit/],
    [() => strict.decisions.create({ input: long, questions: predicate }), sdk.LimitError, /token limit/],
    [() => strict.systemone({ state: text, questions: {} }), sdk.BadRequestError, /at questions/],
    [() => new Deg(STRICT.url).systemone({ state: text, questions: urgent }), sdk.AuthenticationError, /key/],
    [() => strict.fill({ context: text, schema: order.refine(() => false, 'never') }), sdk.ValidationError, /never/],
    [() => strict.fill({ context: text, schema: z3.string() as never }), TypeError, /zod 4.2/],
    [async () => new Deg('localhost:8790'), TypeError, /url must/],
    [async () => new Deg(SERVER, { apiKey: 'secret\nkey' }), TypeError, /^the key must be printable ASCII$/],
  ];
  for (const [call, kind, message] of cases) await assert.rejects(call, { name: kind.name, message });
});

const ask = (url: string, options: sdk.ClientOptions = {}, call: sdk.CallOptions = {}) =>
  new Deg(url, options).systemone({ state: '', questions: {} }, call);
const hangUp: Step = (response) => response.socket?.destroy();

test('only 429 is retried', async (t) => {
  const cases: [Step, string, number][] = [
    [reply(429, {}), 'RateLimitError', 3],
    [reply(503, {}, { 'retry-after': '0' }), 'ServerError', 1],
    [reply(502, '<html>'), 'ServerError', 1],
    [reply(200, '<html>'), 'APIError', 1],
    [reply(307, '', { location: '/elsewhere' }), 'APIError', 1],
    [hangUp, 'APIConnectionError', 1],
  ];
  for (const [step, name, requests] of cases) {
    const { url, seen } = await scripted(t, step);
    await assert.rejects(ask(url, { retryBaseMs: 1 }), { name });
    assert.equal(seen.length, requests, name);
  }
});

test('waits follow Retry-After, up to a cap', async (t) => {
  const now = Date.UTC(2030, 0, 1);
  t.mock.method(Date, 'now', () => now);
  const waits: number[] = [];
  const timeoutMs = 123456;
  const realTimeout = setTimeout;
  t.mock.method(globalThis, 'setTimeout', (then: () => void, ms: number) => {
    if (ms !== timeoutMs) waits.push(ms);
    return realTimeout(then, ms === timeoutMs ? ms : 0);
  });
  const cases: [Record<string, string>, number[]][] = [
    [{}, [1000, 2000, 3000]],
    [{ 'retry-after': '-1' }, [1000, 2000, 3000]],
    [{ 'retry-after': '2' }, [2000, 2000, 2000]],
    [{ 'retry-after': '3600' }, [3000, 3000, 3000]],
    [{ 'retry-after': '1', 'retry-after-ms': '250' }, [250, 250, 250]],
    [{ 'retry-after': new Date(now + 1000).toUTCString() }, [1000, 1000, 1000]],
    [{ 'retry-after': new Date(0).toUTCString() }, [0, 0, 0]],
  ];
  for (const [headers, wanted] of cases) {
    const fetch = async () => new Response('{}', { status: 429, headers });
    await assert.rejects(ask(SERVER, { fetch, maxRetries: 3, retryMaxMs: 3000, timeoutMs }), sdk.RateLimitError);
    assert.deepEqual(waits.splice(0), wanted);
  }
});

test('an abort cuts a wait short, and a timeout a silent server', async (t) => {
  const controller = new AbortController();
  const fetch = t.mock.fn(async () => {
    setTimeout(() => controller.abort(new Error('enough')), 10);
    return new Response('{}', { status: 429, headers: { 'retry-after': '3600' } });
  });
  await assert.rejects(ask(SERVER, { fetch, retryMaxMs: 3_600_000 }, { signal: controller.signal }), /enough/);
  await assert.rejects(ask(SERVER, { fetch }, { signal: controller.signal }), /enough/);
  assert.equal(fetch.mock.callCount(), 1);
  const silent = await scripted(t, () => {});
  await assert.rejects(ask(silent.url, {}, { timeoutMs: 50 }), sdk.APITimeoutError);
});

test('a kept-alive connection that the server closed fails no call', async (t) => {
  const ok = reply(200, {});
  for (const close of [hangUp, (response) => response.socket?.resetAndDestroy()] satisfies Step[]) {
    const { url, seen, server } = await scripted(t, ok, close, ok);
    await ask(url);
    await setImmediate();
    await ask(url);
    assert.equal(seen[0]?.port, seen[1]?.port);
    await setImmediate();
    server.closeAllConnections();
    await ask(url);
    assert.equal(seen.length, 4);
  }
});
