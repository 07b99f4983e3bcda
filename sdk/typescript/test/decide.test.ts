import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { answerer, type Backend, type Cache, cacheKey, Deg, decide, deg, jev, MemoryCache, rules } from 'deg';
import { random, reply, SERVER, STRICT, scripted } from './support.js';

const questions = {
  desk: { kind: 'choice', options: { billing: 'Money', sales: 'Quotes' }, instructions: 'Which desk?' },
  urgent: { kind: 'yesno', question: 'Is it urgent?', yes: 'Today' },
  anger: { kind: 'score', levels: ['calm', 'angry'] },
} as const;
const onTheWire = {
  desk: { type: 'choice', instructions: 'Which desk?', criteria: { billing: 'Money', sales: 'Quotes' } },
  urgent: { type: 'noul', instructions: 'Is it urgent?', criteria: { true: 'Today' } },
  anger: { type: 'score', criteria: ['calm', 'angry'] },
} as const;
const one = { urgent: questions.urgent };
const usage = { input_tokens: 7, output_tokens: 0 };

/** A backend that gives `urgent` this probability, and notes what it is asked. */
function saying(name: string, noul: unknown): Backend & { asked: string[][] } {
  const asked: string[][] = [];
  const ask: Backend['ask'] = async (_, open) => {
    asked.push(Object.keys(open));
    return { answers: { urgent: { noul } }, usage };
  };
  return { name, leaves: false, asked, ask };
}
const broken = (ask: Backend['ask']): Backend => ({ name: 'broken', leaves: false, ask });
const down = broken(() => Promise.reject(new Error('down')));
const never = () => new Promise<never>(() => {});

test('deg answers as the server does', async () => {
  const server = await new Deg(SERVER).systemone({ state: { text: 'Hello' }, questions: onTheWire });
  const low = { ...questions, urgent: { ...questions.urgent, floor: 0.01 } };
  const answers = await decide({ text: 'Hello' }, low, { privacy: 'stays-here', backends: [deg(STRICT)] });
  const { noul } = server.answers.urgent;
  assert.deepEqual(answers.desk.probabilities, server.answers.desk.probabilities);
  assert.deepEqual(answers.anger.raw, server.answers.anger);
  const { ms, confidence, probabilities, ...rest } = answers.urgent;
  assert.ok(ms >= 0 && confidence > 0.5 && probabilities?.true === noul);
  const raw = server.answers.urgent;
  const wanted = { answer: noul > 0.5, abstained: false, reason: null, by: 'deg', usage: server.usage, raw };
  assert.deepEqual(rest, { ...wanted, source: 'api' });
});

test('backends are tried in order for what is unanswered', async () => {
  const [unsure, sure, spare] = [saying('unsure', 0.5), saying('sure', 0.1), saying('spare', 1)];
  const obvious = rules((_, name) => ({ desk: 'sales', anger: 0 })[name]);
  const answers = await decide('', questions, { backends: [obvious, down, unsure, sure, spare] });
  assert.deepEqual(
    Object.values(answers).map(({ answer, by, confidence }) => [answer, by, confidence]),
    [
      ['sales', 'rules', 1],
      [false, 'sure', 0.9],
      [0, 'rules', 1],
    ],
  );
  assert.deepEqual([unsure.asked, sure.asked, spare.asked], [[['urgent']], [['urgent']], []]);
});

test('an abstention gives the most telling reason', async () => {
  const silent = rules(() => undefined);
  const cases: [Backend[], string, RegExp][] = [
    [[], 'none', /no backend/],
    [[silent], 'rules', /^no answer$/],
    [[rules(() => 'true')], 'rules', /^malformed/],
    [[rules(() => assert.fail('bug'))], 'rules', /^rules failed: bug$/],
    [[down, silent], 'broken', /^broken failed: down$/],
    [[broken(never)], 'broken', /timed out after 20 ms/],
    [[broken(async () => null as never)], 'broken', /^no answer$/],
    [[saying('unsure', 0.55), down], 'unsure', /under its floor of 0.6/],
  ];
  for (const [backends, by, reason] of cases) {
    const { urgent } = await decide('', one, { backends, timeoutMs: 20 });
    assert.deepEqual([urgent.answer, urgent.abstained, urgent.by], [null, true, by]);
    assert.match(`${urgent.reason}`, reason);
  }
});

test('an abort rejects, and reaches the backend', async () => {
  const controller = new AbortController();
  let given: AbortSignal | undefined;
  const waiting = broken((_state, _questions, signal) => {
    given = signal;
    return never();
  });
  const call = decide('', one, { backends: [waiting], signal: controller.signal });
  controller.abort(new Error('enough'));
  await assert.rejects(call, /enough/);
  assert.equal(given?.aborted, true);
});

test('names that objects inherit are ordinary names', async () => {
  const odd = JSON.parse('{"__proto__": {"kind": "choice", "options": {"constructor": "", "__proto__": ""}}}');
  const options = { backends: [rules(() => '__proto__')], cache: new MemoryCache() };
  for (const source of ['api', 'cache']) {
    const got = Object.entries(await decide('', odd, options)).map(([name, a]) => [name, a.answer, a.source]);
    assert.deepEqual(got, [['__proto__', '__proto__', source]]);
  }
});

test('private state reaches no backend that leaves', async (t) => {
  const fetch = t.mock.fn(async () => new Response('{}'));
  const ask = t.mock.fn(() => '');
  const staying = ['http://localhost:1', 'http://127.0.0.1', 'https://127.9.0.255:1/v1', 'http://[::1]:1'];
  const leaving = ['http://localhost.example', 'http://127.0.0.1.example', 'http://127.0.0.256', 'http://gpu', '/deg'];
  for (const url of [...staying, ...leaving]) assert.equal(deg({ url, fetch }).leaves, leaving.includes(url), url);
  assert.equal(deg({ url: 'http://gpu', fetch, leaves: false }).leaves, false);
  assert.throws(() => deg({ url: 'http://localhost@far.example', fetch }), TypeError);

  const backends = [
    jev({ key: 'k', fetch }),
    deg({ url: 'http://gpu', fetch }),
    deg({ url: SERVER, fetch, leaves: true }),
    answerer({ name: 'hosted', leaves: true, ask }),
  ];
  for (const privacy of ['stays-here', undefined] as const) await decide('', one, { backends, privacy });
  await assert.rejects(decide('', one, { backends, privacy: 'local' as never }), TypeError);
  assert.deepEqual([fetch.mock.callCount(), ask.mock.callCount()], [0, 0]);
  await decide('', one, { backends, privacy: 'may-leave' });
  assert.deepEqual([fetch.mock.callCount(), ask.mock.callCount()], [3, 1]);
});

test('jev, against a mock', async (t) => {
  const services = [
    ['typesafe', 'https://api.typesafe.ai/v1/systemone'],
    ['openrouter', 'https://openrouter.ai/api/v1/systemone'],
  ] as const;
  for (const [via, address] of services) {
    const { url, seen } = await scripted(
      t,
      reply(429, {}, { 'retry-after': '0' }),
      reply(200, { answers: { urgent: { type: 'noul', noul: 0.97 }, desk: { type: 'choice' } }, usage }),
      reply(401, { detail: { error_type: 'authentication_error', message: 'secret is wrong' } }),
    );
    const toMock = (wanted: string, init: RequestInit) => {
      assert.equal(wanted, address);
      return fetch(url, init);
    };
    const options = { backends: [jev({ key: 'secret', via, fetch: toMock })], privacy: 'may-leave' } as const;
    const { urgent, desk } = await decide('Hi', questions, options);
    assert.deepEqual([urgent.answer, urgent.by, desk.abstained, desk.usage], [true, 'jev', true, usage]);
    assert.deepEqual(seen[1]?.body, { model: 'jev-latest', state: 'Hi', questions: onTheWire });
    assert.equal(seen[1]?.request.headers.authorization, 'Bearer secret');
    assert.equal((await decide('Hi', one, options)).urgent.reason, 'jev failed: HTTP 401: [key] is wrong');
  }
  assert.throws(() => jev({ key: '' }), /needs a key/);
});

test('answerer reads what models write', async () => {
  const cases: [string, boolean | null][] = [
    ['{"urgent": {"true": 0.9, "false": 0.1}}', true],
    ['Sure!\n```json\n{"urgent": {"probabilities": {"true": 0.2, "false": 0.8}}}\n```', false],
    ['Yes.', null],
    ['{"urgent": true}', null],
  ];
  for (const [text, wanted] of cases) {
    const prompts: string[] = [];
    const ask = (prompt: string) => {
      if (prompts.push(prompt) === 1) throw { status: 429, headers: { 'retry-after': '0' } };
      return { text, usage };
    };
    const { urgent } = await decide('a\nb', one, { backends: [answerer({ name: 'mine', leaves: false, ask })] });
    assert.deepEqual([urgent.answer, urgent.by, urgent.usage], [wanted, 'mine', usage]);
    assert.match(`${prompts[1]}`, /^State: "a\\nb"\n.*Is it urgent\?.*Today/m);
  }
});

test('a cache, sync or async, gives the same answers', async () => {
  const store = new Map<string, string>();
  const slow: Cache = {
    get: async (key) => JSON.parse(store.get(key) ?? 'null'),
    set: async (key, value) => store.set(key, JSON.stringify(value)),
  };
  for (const [cache, noul] of [[new MemoryCache(), 0.9] as const, [slow, 0.5] as const]) {
    const backend = saying('model', noul);
    const first = await decide({ a: 1, b: 2 }, one, { backends: [backend], cache });
    const second = await decide({ b: 2, a: 1 }, one, { backends: [backend], cache });
    assert.deepEqual(second.urgent, { ...first.urgent, source: 'cache' });
    assert.equal(backend.asked.length, 1);
    assert.equal((await decide({ a: 1, b: 2 }, one, { backends: [saying('other', 0)], cache })).urgent.by, 'other');
  }
  assert.deepEqual([...store.keys()], [cacheKey({ a: 1, b: 2 }, one)]);
});

test('a broken cache fails no decision', async () => {
  const damaged = { version: 1, chain: '["model"]', answers: { urgent: { raw: 'x' } } };
  for (const fault of [() => assert.fail(), async () => assert.fail(), never, () => 'junk', () => damaged]) {
    const options = { backends: [saying('model', 1)], cache: { get: fault, set: fault }, timeoutMs: 20 };
    const { urgent } = await decide('', one, options);
    assert.deepEqual([urgent.answer, urgent.source], [true, 'api']);
  }
});

test('an outage is never cached', async () => {
  const cache = new MemoryCache();
  for (const backends of [[], [down], [broken(never)], [down, saying('spare', 1)], [saying('garbled', 'yes')]]) {
    await decide('', one, { backends, cache, timeoutMs: 20 });
  }
  assert.equal(cache.size, 0);
});

test('MemoryCache drops the least recently used', () => {
  const cache = new MemoryCache(2);
  cache.set('a', 1);
  cache.set('b', 2);
  cache.get('a');
  cache.set('c', 3);
  assert.deepEqual([cache.get('a'), cache.get('b'), cache.get('c')], [1, undefined, 3]);
});

test("cacheKey is Node's SHA-256 of the canonical request", () => {
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const next = random(2);
  const pieces = ['a', '"', '\n', '%41', 'é', '語', '🙂', '\ud800'];
  for (const length of [...Array(150).keys(), 100_000]) {
    const state = Array.from({ length }, () => pieces[Math.floor(next() ** 3 * pieces.length)]).join('');
    assert.equal(cacheKey(state, {}), sha256(JSON.stringify({ questions: {}, state })));
  }
  const canonical = '{"questions":{},"state":{"10":"1970-01-01T00:00:00.000Z","9":[{"a":1,"b":2}]}}';
  assert.equal(cacheKey({ 9: [{ b: 2, a: 1 }], 10: new Date(0), gone: undefined }, {}), sha256(canonical));
});
