import { isRecord, member } from './json.js';
import { sleep } from './time.js';

export interface RetryOptions {
  /** How often to try again after a 429. The default is 2. */
  maxRetries?: number | undefined;
  /** The first wait where there is no `Retry-After`, which then doubles. The default is 1,000. */
  retryBaseMs?: number | undefined;
  /** The longest wait, whatever `Retry-After` says. The default is 2,000. */
  retryMaxMs?: number | undefined;
}

/** Other libraries' errors have their headers as a `Headers` or as a plain object. */
function header(headers: unknown, name: string): string {
  const value = isRecord(headers) && typeof headers.get === 'function' ? headers.get(name) : member(headers, name);
  return String(value ?? '').trim();
}

function retryAfterMs(headers: unknown): number | undefined {
  const number = /^\d+(\.\d+)?$/;
  const exact = header(headers, 'retry-after-ms');
  if (number.test(exact)) return Number(exact);
  const after = header(headers, 'retry-after');
  if (number.test(after)) return 1000 * Number(after);
  // Date.parse alone would take "-1" for a year.
  const date = after.includes(':') ? Date.parse(after) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}

/** Tries again while `attempt` throws an error whose `status` is 429. */
export async function retrying<T>(
  { maxRetries = 2, retryBaseMs = 1000, retryMaxMs = 2000 }: RetryOptions,
  signal: AbortSignal | undefined,
  attempt: () => T | PromiseLike<T>,
): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(isRecord(error) && error.status === 429 && retries < maxRetries)) throw error;
      await sleep(Math.min(retryAfterMs(error.headers) ?? retryBaseMs * 2 ** retries, retryMaxMs), signal);
    }
  }
}
