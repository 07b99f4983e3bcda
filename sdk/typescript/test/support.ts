import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { TestContext } from 'node:test';

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; run these tests with sdk/test.sh`);
  return value;
}

export const ROOT = setting('SDK_TEST_ROOT');
export const SERVER = setting('SDK_TEST_URL');
/** A server with a key and small limits. */
export const STRICT = { url: setting('SDK_TEST_STRICT_URL'), apiKey: setting('SDK_TEST_KEY') };

export type Step = (response: ServerResponse) => unknown;

export function reply(status: number, body: unknown, headers: Record<string, string> = {}): Step {
  return (response) => response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
}

/** Starts a server that answers each request with the next step, or with the last. */
export async function scripted(t: TestContext, ...steps: Step[]) {
  const seen: { request: IncomingMessage; port: number | undefined; body: unknown }[] = [];
  const server = createServer(async (request, response) => {
    const chunks: Buffer[] = [];
    for await (const chunk of request) chunks.push(chunk);
    seen.push({ request, port: request.socket.remotePort, body: JSON.parse(Buffer.concat(chunks).toString()) });
    steps[Math.min(seen.length, steps.length) - 1]?.(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen, server };
}

/** A seeded source of numbers from 0 to 1. */
export function random(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}
