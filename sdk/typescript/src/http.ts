import { APIConnectionError, APIError } from './errors.js';
import { isRecord, member, parseJson } from './json.js';
import { refusal } from './refusal.js';
import { type RetryOptions, retrying } from './retry.js';
import { abortReason } from './time.js';

export const DEFAULT_URL = 'http://127.0.0.1:8790';

export interface HttpOptions extends RetryOptions {
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

export type Post = (path: string, body: object, signal: AbortSignal | undefined) => Promise<Record<string, unknown>>;

/** A server that restarts leaves several dead connections in the pool. */
const MOST_RESENDS = 2;

/** Whether Node's fetch sent on a kept-alive connection that the server had closed. Browsers resend by themselves. */
function wasStale(error: unknown): boolean {
  const cause = member(error, 'cause');
  const code = member(cause, 'code');
  if (code === 'UND_ERR_SOCKET') return Number(member(member(cause, 'socket'), 'bytesRead')) > 0;
  return code === 'ECONNRESET' || code === 'EPIPE';
}

/** Makes the function that posts JSON to one server. */
export function connect(url: string, apiKey: string | undefined, options: HttpOptions): Post {
  // React Native's URL is too incomplete to parse with.
  if (!/^(https?:\/\/[^/\\@\s?#]+)?(\/[^\\\s?#]*)?$/i.test(url) || !url) {
    throw new TypeError(`url must look like ${DEFAULT_URL}, with no query or password`);
  }
  const base = url.replace(/(\/v1)?\/*$/, '');
  const key = apiKey?.trim();
  // fetch would quote a bad key in its error.
  if (key && /[^ -~]/.test(key)) throw new TypeError('the key must be printable ASCII');
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) };

  async function exchange(path: string, init: RequestInit): Promise<[Response, string]> {
    for (let resends = 0; ; resends++) {
      let response: Response | undefined;
      try {
        response = await (options.fetch ?? fetch)(base + path, init);
        return [response, await response.text()];
      } catch (error) {
        if (init.signal?.aborted) throw abortReason(init.signal);
        if (response || resends === MOST_RESENDS || !wasStale(error)) {
          throw new APIConnectionError(`no answer from ${base}: ${member(error, 'cause') ?? error}`, { cause: error });
        }
      }
    }
  }

  return (path, body, signal) => {
    // Following a redirect could take the text off the device.
    const init: RequestInit = {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
      redirect: 'manual',
      signal: signal ?? null,
    };
    return retrying(options, signal, async () => {
      const [response, text] = await exchange(path, init);
      const reply = parseJson(text);
      if (response.status !== 200) throw refusal(response, reply ?? text);
      if (!isRecord(reply)) throw new APIError(`${base} did not answer with a JSON object`, response, text);
      return reply;
    });
  };
}
