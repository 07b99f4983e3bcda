import assert from "node:assert/strict";
import { AuthenticationError, choice, image, noul, RateLimitError, score, TypeSafeClient, UnprocessableEntityError } from "@typesafe-ai/sdk";

const { DEG_URL, DEG_BUSY_URL, DEG_API_KEY } = process.env;
const questions = {
  damaged: noul("Was anything damaged?"),
  desk: choice("Who takes it?", { returns: "Faulty goods", sales: null }),
  harm: score("How bad?", ["mild", "severe"]),
};

/** @type {(settings?: import("@typesafe-ai/sdk").TypeSafeClientConfig) => TypeSafeClient} */
const client = (settings) => new TypeSafeClient({ baseURL: DEG_URL, apiKey: DEG_API_KEY, ...settings });
/** @type {(settings?: import("@typesafe-ai/sdk").TypeSafeClientConfig, changes?: object) => Promise<any>} */
const ask = (settings, changes) => client(settings).systemOne({ state: "The lid is cracked.", questions, ...changes });

const { answers } = await ask();
assert.deepEqual(Object.keys(answers), Object.keys(questions));
assert.deepEqual(answers.harm.legend, { 0: "mild", 1: "severe" });
assert.match(JSON.stringify(await client().models.list()), /deg-latest/);

let encoding;
/** @type {typeof fetch} */
const watched = (url, init) => {
  encoding = new Headers(init?.headers).get("Content-Encoding");
  return fetch(url, init);
};
assert.ok((await ask({ fetch: watched }, { state: "The lid is cracked. ".repeat(100) })).usage.input_tokens > 400);
assert.equal(encoding, "zstd");

const photo = image(new Blob([new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a])], { type: "image/png" }));
await assert.rejects(ask({ defaultHeaders: { "TypeSafe-Danger-Zone-Images": "true" } }, { state: { photo } }), { status: 400, message: /images are not supported/ });
await assert.rejects(ask({}, { state: "word ".repeat(80_000) }), { status: 400, message: /exceeds the token limit/ });
await assert.rejects(ask({}, { state: 7 }), UnprocessableEntityError);
await assert.rejects(ask({ apiKey: "wrong" }), AuthenticationError);
await assert.rejects(ask({ baseURL: DEG_BUSY_URL, retry: { maxRetries: 0 } }), RateLimitError);
assert.equal((await ask({ baseURL: DEG_BUSY_URL })).answers.damaged.type, "noul");
