import { type Answer, type Backend, type DecideOptions, decide } from './decide.js';
import { type Case, readDecisionFile } from './decision-file.js';
import { resolve } from './floors.js';
import { checkQuestion, type Question } from './questions.js';

export interface EvaluateOptions extends Pick<DecideOptions, 'timeoutMs' | 'signal'> {
  /** The default is `may-leave`, so that every backend given is scored. */
  privacy?: DecideOptions['privacy'];
  /** Replaces the question's `floor`. Single options keep their own. */
  floor?: number | undefined;
}

export interface Report {
  decision: string;
  cases: number;
  /** Right answers, and abstentions where those are right. */
  agree: number;
  abstained: number;
  /** Answers that cleared their floor and are wrong. */
  clearWrong: number;
  /** The abstentions that come of a missing or malformed answer, or of a backend's failure. */
  unanswered: number;
  agreementRate: number;
  abstentionRate: number;
  clearWrongRate: number;
  partlyRefreshed: boolean;
  results: (Pick<Case, 'line' | 'state' | 'expect'> & { answer: Answer; agrees: boolean })[];
}

function replay({ jev, ms }: Case, question: Question): Answer {
  return { ...resolve(question, jev), by: 'recorded', ms, usage: null, raw: jev ?? null, source: 'cache' };
}

/** Scores a chain of backends on the text of a decision file. With no chain it replays the recorded answers. */
export async function evaluate(
  text: string,
  backends?: readonly Backend<never>[],
  { privacy = 'may-leave', floor, ...options }: EvaluateOptions = {},
): Promise<Report> {
  const { decision, partlyRefreshed, cases, ...file } = readDecisionFile(text);
  const question = { ...file.question, floor: floor ?? file.question.floor };
  checkQuestion(question, 'the options');

  const results: Report['results'] = [];
  for (const one of cases) {
    const { line, state, expect } = one;
    const live =
      backends && (await decide(state as never, { [decision]: question }, { ...options, backends, privacy }));
    const answer = live?.[decision] ?? replay(one, question);
    results.push({ line, state, expect, answer, agrees: expect.includes(answer.answer) });
  }
  const count = (holds: (result: Report['results'][number]) => boolean) => results.filter(holds).length;
  const agree = count((result) => result.agrees);
  const abstained = count((result) => result.answer.abstained);
  const clearWrong = count((result) => !result.agrees && !result.answer.abstained);
  return {
    decision,
    cases: cases.length,
    agree,
    abstained,
    clearWrong,
    unanswered: count((result) => !result.answer.probabilities),
    agreementRate: agree / cases.length,
    abstentionRate: abstained / cases.length,
    clearWrongRate: clearWrong / cases.length,
    partlyRefreshed,
    results,
  };
}
