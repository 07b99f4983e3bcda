/** Tests of type inference. They pass by compiling, and never run. */

import { Deg, decide, deg, evaluate, type Question, resolve, rules } from 'deg';
import { z } from 'zod';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Got>(value: Got): { is<Wanted>(...proof: Same<Got, Wanted> extends true ? [] : [never]): void };

// @ts-expect-error: the check itself can fail, and is not fooled by any.
typeOf(JSON.parse('')).is<number>();

const client = new Deg();

const { answers } = await client.systemone({
  state: '',
  questions: {
    desk: { type: 'choice', criteria: { billing: null, sales: 'Quotes' } },
    size: { type: 'choice', criteria: ['small', 'large'] },
    urgent: { type: 'noul', instructions: '' },
    anger: { type: 'score', criteria: ['calm', 'angry'] },
    total: { type: 'extract', instructions: '', value_type: 'number' },
    order: { type: 'extract', instructions: '' },
    reply: { type: 'generate', instructions: '' },
  },
});
typeOf(answers.desk.choice).is<'billing' | 'sales'>();
typeOf(answers.size.probabilities).is<Record<'small' | 'large', number>>();
typeOf(answers.urgent.noul).is<number>();
typeOf(answers.anger.score).is<number>();
typeOf(answers.total.value).is<number | null>();
typeOf(answers.order.value).is<string | null>();
typeOf(answers.reply.text).is<string>();
// @ts-expect-error: no such question
answers.other;
// @ts-expect-error: a choice needs criteria
client.systemone({ state: '', questions: { desk: { type: 'choice' } } });

const questions = [
  { type: 'choice', instructions: '', choices: [{ value: 'a' }, { value: true }] },
  { type: 'predicate', instructions: '' },
] as const;
const decision = await client.decisions.create({ input: '', questions, options: { seed: 1 } });
typeOf(decision.answers[0].choice).is<'a' | true>();
typeOf(decision.answers[1].probability).is<number>();
const floored = await client.decisions.create({ input: '', questions, options: { min_confidence: 0.9 } });
typeOf(floored.answers[1].type).is<'predicate' | 'refusal'>();

const schema = z.object({
  level: z.literal([1, 2]),
  note: z.string().nullable(),
  day: z.iso.date().transform((day) => new Date(day)),
});
typeOf((await client.fill({ context: '', schema })).value).is<{ level: 1 | 2; note: string | null; day: Date }>();
typeOf((await client.fill({ context: '', schema: { type: 'string' } })).value).is<unknown>();
typeOf((await client.fill<string>({ context: '', schema: { type: 'string' } })).value).is<string>();

const decided = await decide(
  { text: '' },
  {
    desk: { kind: 'choice', options: { billing: '', sales: '' } },
    urgent: { kind: 'yesno', question: '' },
    anger: { kind: 'score', levels: ['calm', 'angry'] },
  },
  { backends: [rules((state) => typeOf(state).is<{ text: string }>() ?? undefined), deg()] },
);
typeOf(decided.desk.answer).is<'billing' | 'sales' | null>();
typeOf(decided.anger.answer).is<number | null>();
if (!decided.urgent.abstained) {
  typeOf(decided.urgent.answer).is<boolean>();
  typeOf(decided.urgent.probabilities.true).is<number>();
}
// @ts-expect-error: the rule reads another state
decide('', {}, { backends: [rules((state: { text: string }) => state.text)] });
// @ts-expect-error: no such privacy
decide('', {}, { backends: [], privacy: 'local' });

declare const anyQuestion: Question;
typeOf(resolve(anyQuestion, {}).answer).is<string | number | boolean | null>();
evaluate('', [rules((state: string) => state === ''), deg()]);
