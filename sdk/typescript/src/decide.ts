import { type Cache, cacheKey } from './cache.js';
import { type Resolved, resolve, unanswered } from './floors.js';
import { mapValues, member } from './json.js';
import { checkQuestion, type Question, type Questions } from './questions.js';
import { abortReason, checkTimeout, within } from './time.js';
import type { Usage } from './wire.js';

export type Privacy = 'stays-here' | 'may-leave';

export interface Backend<State = unknown> {
  /** What answers have as `by`. */
  readonly name: string;
  /** Whether asking takes the state off the device. Anything but false counts as leaving. */
  readonly leaves: boolean;
  /** Tells backends of one name apart in a cache. */
  readonly id?: string;
  /** Gives what `resolve` reads for each question that it can answer, and throws if it fails. */
  readonly ask: (
    state: State,
    questions: Questions,
    signal: AbortSignal,
  ) => Promise<{ answers?: unknown; usage?: unknown }>;
}

export interface DecideOptions<State = unknown> {
  backends: readonly Backend<State>[];
  /** The default is `stays-here`. */
  privacy?: Privacy | undefined;
  /** For each backend, its retries included. The default is 5,000. */
  timeoutMs?: number | undefined;
  cache?: Cache | undefined;
  /** Makes the call reject with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export type Answer<Q extends Question = Question> = Resolved<Q> & {
  /** The backend's name, or "none" if no backend was asked. */
  by: string;
  /** How long the backend took, and what it reported, for all the questions that it was asked together. */
  ms: number;
  usage: Usage | null;
  /** The backend's own answer to this question. */
  raw: unknown;
  source: 'api' | 'cache';
};

export type Answers<Qs extends Questions = Questions> = { -readonly [Name in keyof Qs]: Answer<Qs[Name]> };

/** A slow cache must not cost more than it saves. */
const LONGEST_CACHE_WAIT_MS = 1000;
const CACHE_VERSION = 1;

function readUsage(usage: unknown): Usage | null {
  const input = member(usage, 'input_tokens');
  const output = member(usage, 'output_tokens');
  if (typeof input !== 'number') return null;
  return { ...(usage as object), input_tokens: input, output_tokens: typeof output === 'number' ? output : 0 };
}

/** What a chain of backends found. `faulty` says that one of them failed, or gave a malformed answer. */
interface Round {
  answers: Answers;
  faulty: boolean;
}

/** The backends that the privacy allows. */
function allowed<State>(backends: readonly Backend<State>[], privacy: Privacy): readonly Backend<State>[] {
  if (privacy === 'may-leave') return backends;
  if (privacy === 'stays-here') return backends.filter((backend) => backend.leaves === false);
  throw new TypeError('privacy must be "stays-here" or "may-leave"');
}

async function askInTurn<State>(
  state: State,
  questions: Questions,
  backends: readonly Backend<State>[],
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<Round> {
  const answers = new Map<string, Answer>();
  const failures = new Set<string>();
  let open = Object.entries(questions);
  let faulty = false;
  for (const backend of backends) {
    if (!open.length) break;
    const started = Date.now();
    let reply: unknown;
    let failure: string | undefined;
    try {
      reply = await within(timeoutMs, signal, (own) => backend.ask(state, Object.fromEntries(open), own));
    } catch (error) {
      if (signal?.aborted) throw abortReason(signal);
      failure = `${backend.name} failed: ${error instanceof Error ? error.message : String(error)}`;
    }
    const ms = Date.now() - started;
    const usage = readUsage(member(reply, 'usage'));
    for (const [name, question] of open) {
      const raw = member(member(reply, 'answers'), name) ?? null;
      const resolved = failure ? unanswered(failure) : resolve(question, raw);
      const failed = !resolved.probabilities && (failure !== undefined || raw !== null);
      faulty ||= failed;
      // Of several abstentions, an unsure answer says most, then a failure, and then silence.
      if (resolved.probabilities || (!answers.get(name)?.probabilities && (failed || !failures.has(name)))) {
        answers.set(name, { ...resolved, by: backend.name, ms, usage, raw, source: 'api' });
      }
      if (failed) failures.add(name);
    }
    open = open.filter(([name]) => answers.get(name)?.abstained);
  }
  const unasked = (): Answer => ({
    ...unanswered('no backend may be asked under this privacy'),
    by: 'none',
    ms: 0,
    usage: null,
    raw: null,
    source: 'api',
  });
  return { answers: mapValues(questions, (_, name) => answers.get(name) ?? unasked()), faulty };
}

function isComplete(answers: Answers): boolean {
  return Object.values(answers).every((answer) => answer.probabilities);
}

/** Resolves a cache's entry afresh, so that a damaged one is a miss. So is one from another chain of backends. */
function recall(entry: unknown, questions: Questions, chain: string): Answers | undefined {
  if (member(entry, 'version') !== CACHE_VERSION || member(entry, 'chain') !== chain) return undefined;
  const answers = mapValues(questions, (question, name): Answer => {
    const kept = member(member(entry, 'answers'), name);
    const raw = member(kept, 'raw');
    const [by, ms, usage] = [String(member(kept, 'by')), Number(member(kept, 'ms')), readUsage(member(kept, 'usage'))];
    return { ...resolve(question, raw), by, ms, usage, raw, source: 'cache' };
  });
  return isComplete(answers) ? answers : undefined;
}

/**
 * Asks each backend in turn for the questions that have no answer yet. A backend that fails, passes the timeout or is
 * unsure leaves them to the next, and after the last they abstain.
 */
export function decide<State, const Qs extends Questions>(
  state: State,
  questions: Qs,
  options: DecideOptions<NoInfer<State>>,
): Promise<Answers<Qs>>;
export async function decide(state: unknown, questions: Questions, options: DecideOptions): Promise<Answers> {
  const { privacy = 'stays-here', timeoutMs = 5000, cache, signal } = options;
  const backends = allowed(options.backends, privacy);
  checkTimeout(timeoutMs);
  for (const [name, question] of Object.entries(questions)) checkQuestion(question, `question "${name}"`);
  if (!cache) return (await askInTurn(state, questions, backends, timeoutMs, signal)).answers;

  const chain = JSON.stringify(backends.map((backend) => backend.id ?? backend.name));
  const attempt = <T>(work: () => T | Promise<T>) =>
    within(Math.min(timeoutMs, LONGEST_CACHE_WAIT_MS), signal, work).catch(() => undefined);
  let key: string | undefined;
  const recalled = await attempt(async () => {
    key = cacheKey(state, questions);
    return recall(await cache.get(key), questions, chain);
  });
  if (recalled) return recalled;

  const { answers, faulty } = await askInTurn(state, questions, backends, timeoutMs, signal);
  if (!faulty && isComplete(answers)) {
    const kept = mapValues(answers, ({ by, ms, usage, raw }) => ({ by, ms, usage, raw }));
    await attempt(() => key && cache.set(key, { version: CACHE_VERSION, chain, answers: kept }));
  }
  return answers;
}
