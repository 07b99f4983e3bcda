import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createContext, SourceTextModule } from 'node:vm';
import * as sdk from 'deg';
import { SERVER } from './support.js';

/** Loads the package with fewer globals than any browser or React Native has, and no modules but its own. */
async function loadBare(): Promise<typeof sdk> {
  const context = createContext({ fetch, AbortController, setTimeout, clearTimeout });
  const modules = new Map<string, SourceTextModule>();
  const load = (identifier: string) => {
    const source = readFileSync(new URL(identifier), 'utf8');
    const module = modules.get(identifier) ?? new SourceTextModule(source, { context, identifier });
    modules.set(identifier, module);
    return module;
  };
  const entry = load(import.meta.resolve('deg'));
  await entry.link((name, from) => {
    assert.match(name, /^\.\.?\//);
    return load(new URL(name, from.identifier).href);
  });
  await entry.evaluate();
  return entry.namespace as typeof sdk;
}

test('it runs with no Node, crypto, TextEncoder or URL', async () => {
  const bare = await loadBare();
  const questions = { urgent: { kind: 'yesno', question: 'Is it urgent?' } } as const;
  const options = { backends: [bare.deg({ url: SERVER })], cache: new bare.MemoryCache() };
  assert.equal(bare.cacheKey('🙂', questions), sdk.cacheKey('🙂', questions));
  assert.equal((await bare.decide('🙂', questions, options)).urgent.source, 'api');
  assert.equal((await bare.decide('🙂', questions, options)).urgent.source, 'cache');
  assert.equal((await new bare.Deg(SERVER).fill({ context: '7', schema: { type: 'number' } })).value, 7);
});

test('it has no dependencies', () => {
  const manifest = JSON.parse(readFileSync(new URL(import.meta.resolve('deg/package.json')), 'utf8'));
  assert.deepEqual(
    Object.keys(manifest).filter((key) => /dependencies/i.test(key)),
    ['devDependencies'],
  );
});

test("the manual's code runs", () => {
  assert.match(execFileSync(process.execPath, ['manual.js'], { encoding: 'utf8' }), /^AB-1234/);
});
