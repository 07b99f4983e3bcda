/** The client of deg, for Node, browsers and React Native. It needs nothing but `fetch`. */

export { type AnswererOptions, answerer } from './backends/answerer.js';
export { rules } from './backends/rules.js';
export { type DegBackendOptions, deg, type JevOptions, jev } from './backends/systemone.js';
export { type Cache, cacheKey, MemoryCache } from './cache.js';
export { type CallOptions, type ClientOptions, Deg } from './client.js';
export { type Answer, type Answers, type Backend, type DecideOptions, decide, type Privacy } from './decide.js';
export * from './errors.js';
export { type EvaluateOptions, evaluate, type Report } from './evaluate.js';
export { FLOOR, type Resolved, resolve } from './floors.js';
export type { AnswerTo, Question, Questions } from './questions.js';
export type { RetryOptions } from './retry.js';
export type { JsonSchema, StandardSchema } from './schema.js';
export type * from './wire.js';
