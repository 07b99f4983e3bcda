import assert from "node:assert/strict";
import OpenAI from "openai";

const { DEG_URL, DEG_BUSY_URL, DEG_API_KEY } = process.env;
const questions = [
  { type: "predicate", instructions: "Was anything damaged?" },
  { type: "choice", name: "resend", instructions: "Resend?", choices: [{ value: true }, { value: false }] },
  { type: "score", instructions: "How bad?", levels: [{ label: "mild" }, { label: "severe" }] },
  { type: "extract", instructions: "When?", value_type: "date" },
  { type: "generate", instructions: "Reply.", max_tokens: 3 },
];

/** @type {(settings?: import("openai").ClientOptions) => OpenAI} */
const client = (settings) => new OpenAI({ baseURL: `${DEG_URL}/v1`, apiKey: DEG_API_KEY, ...settings });
/** @type {(settings?: import("openai").ClientOptions, changes?: object) => Promise<any>} */
const ask = (settings, changes) => client(settings).decisions.create({ model: "gpt-6-luna", input: "The lid is cracked.", questions, ...changes });

const reply = await ask();
assert.deepEqual(reply.answers.map(({ type }) => type), questions.map(({ type }) => type));
assert.equal(typeof reply.answers[1].choice, "boolean");
assert.equal(reply.answers[3].null_reason, "no_matching_span");
assert.match(reply._request_id, /^req_/);
assert.equal((await client().models.list()).data[0].id, "deg-latest");

await assert.rejects(ask({}, { questions: [] }), { status: 400, code: "empty_array", param: "questions" });
await assert.rejects(ask({}, { input: "x".repeat(30 << 20) }), { status: 413 });
await assert.rejects(ask({}, { model: "gpt-2" }), OpenAI.NotFoundError);
await assert.rejects(ask({ apiKey: "wrong" }), OpenAI.AuthenticationError);
await assert.rejects(ask({ baseURL: `${DEG_BUSY_URL}/v1`, maxRetries: 0 }), OpenAI.RateLimitError);
assert.equal((await ask({ baseURL: `${DEG_BUSY_URL}/v1` })).answers.length, questions.length);
