import type { Backend } from '../decide.js';
import { type AnswerTo, outcomes, type Question } from '../questions.js';

type Ruling = AnswerTo | null | undefined;

/** A backend of your own function, which returns the answer to an obvious case and `undefined` otherwise. */
// biome-ignore lint/suspicious/noExplicitAny: a rule that is written apart from its call has no type to infer.
export function rules<State = any>(
  rule: (state: State, name: string, question: Question) => Ruling | Promise<Ruling>,
): Backend<State> {
  return {
    name: 'rules',
    leaves: false,
    async ask(state, questions) {
      const answers: [string, object][] = [];
      for (const [name, question] of Object.entries(questions)) {
        const ruling = await rule(state, name, question);
        if (ruling == null) continue;
        // A ruling that is no outcome leaves every probability 0, which is malformed.
        const probabilities = outcomes(question).map((outcome) => [outcome, Number(outcome === ruling)]);
        answers.push([name, { probabilities: Object.fromEntries(probabilities) }]);
      }
      return { answers: Object.fromEntries(answers) };
    },
  };
}
