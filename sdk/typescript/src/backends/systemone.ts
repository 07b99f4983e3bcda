import type { Backend } from '../decide.js';
import { DegError } from '../errors.js';
import { connect, DEFAULT_URL, type HttpOptions } from '../http.js';
import { isRecord, mapValues } from '../json.js';
import type { Question } from '../questions.js';

function onTheWire(question: Question): object {
  switch (question.kind) {
    case 'choice':
      return { type: 'choice', instructions: question.instructions, criteria: question.options };
    case 'score':
      return { type: 'score', instructions: question.instructions, criteria: question.levels };
    case 'yesno': {
      const { yes, no } = question;
      return {
        type: 'noul',
        instructions: question.question,
        criteria: yes || no ? { true: yes, false: no } : undefined,
      };
    }
  }
}

function systemOne(
  backend: { name: string; leaves: boolean; url: string; key: string | undefined; model: string | undefined },
  options: HttpOptions,
): Backend {
  const { name, leaves, url, model } = backend;
  const key = backend.key?.trim();
  const post = connect(url, key, options);
  return {
    name,
    leaves,
    id: `${name} ${url} ${model ?? ''}`,
    async ask(state, questions, signal) {
      try {
        const reply = await post('/v1/systemone', { model, state, questions: mapValues(questions, onTheWire) }, signal);
        if (!isRecord(reply.answers)) throw new DegError('the reply has no answers');
        return reply;
      } catch (error) {
        // The message becomes an answer's reason, which gets logged, and a service may quote the key.
        if (key && error instanceof DegError) error.message = error.message.replaceAll(key, '[key]');
        throw error;
      }
    },
  };
}

export interface DegBackendOptions extends HttpOptions {
  url?: string | undefined;
  apiKey?: string | undefined;
  model?: string | undefined;
  /** Whether the server is off the device. The default is true unless the URL's host is loopback. */
  leaves?: boolean | undefined;
}

const LOOPBACK = /^https?:\/\/(localhost|127(\.(25[0-5]|(2[0-4]|1\d|[1-9])?\d)){3}|\[::1\])(:\d+)?(\/|$)/i;

/** A deg server as a backend. */
export function deg(options: DegBackendOptions = {}): Backend {
  const { url = DEFAULT_URL, leaves = !LOOPBACK.test(url), apiKey, model } = options;
  return systemOne({ name: 'deg', leaves, url, key: apiKey, model }, options);
}

export interface JevOptions extends HttpOptions {
  key: string;
  /** The default is `typesafe`. */
  via?: 'typesafe' | 'openrouter' | undefined;
  /** The default is `jev-latest`. */
  model?: string | undefined;
}

const JEV_URLS = new Map([
  ['typesafe', 'https://api.typesafe.ai'],
  ['openrouter', 'https://openrouter.ai/api'],
]);

/** TypeSafe's hosted Jev as a backend. The state leaves the device, and the calls are billed to the key. */
export function jev(options: JevOptions): Backend {
  const { key, via = 'typesafe', model = 'jev-latest' } = options;
  const url = JEV_URLS.get(via);
  if (!url) throw new TypeError('via must be "typesafe" or "openrouter"');
  if (!key?.trim()) throw new TypeError('jev needs a key, and reads none from the environment');
  return systemOne({ name: 'jev', leaves: true, url, key, model }, options);
}
