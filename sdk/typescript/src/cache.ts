import { isRecord } from './json.js';
import type { Questions } from './questions.js';
import { sha256 } from './sha256.js';

/** A store of JSON values. Either method may return a promise, and may fail. */
export interface Cache {
  get(key: string): unknown;
  set(key: string, value: unknown): unknown;
}

/** Keeps the most recently used entries. */
export class MemoryCache implements Cache {
  /** A Map iterates in the order of insertion. Values are text, so that callers cannot change them. */
  private readonly entries = new Map<string, string>();

  constructor(private readonly maxEntries = 1000) {}

  get size(): number {
    return this.entries.size;
  }

  get(key: string): unknown {
    const text = this.entries.get(key);
    if (text === undefined) return undefined;
    this.touch(key, text);
    return JSON.parse(text);
  }

  set(key: string, value: unknown): void {
    this.touch(key, JSON.stringify(value));
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= this.maxEntries) break;
      this.entries.delete(oldest);
    }
  }

  private touch(key: string, text: string): void {
    this.entries.delete(key);
    this.entries.set(key, text);
  }
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`).join(',')}}`;
}

/** The SHA-256, in hexadecimal, of `{questions, state}` as JSON with sorted keys and no spaces. */
export function cacheKey(state: unknown, questions: Questions): string {
  // The round trip leaves what would be sent: a Date as its text, and no undefined members.
  return sha256(canonical(JSON.parse(JSON.stringify({ questions, state }))));
}
