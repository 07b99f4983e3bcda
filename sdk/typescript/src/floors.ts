import { isRecord, member } from './json.js';
import { type AnswerTo, checkQuestion, isProbability, outcomes, type Question } from './questions.js';

/** The least probability at which an answer stands, unless its question says otherwise. */
export const FLOOR = 0.6;

/** Some servers round each probability to two decimals. `deg eval` allows the same. */
const TOTAL_TOLERANCE = 0.05;

export type Resolved<Q extends Question = Question> = {
  /** The probability of the answer, or of the likeliest outcome if it abstained. */
  confidence: number;
} & (
  | { abstained: false; answer: AnswerTo<Q>; probabilities: Record<`${AnswerTo<Q>}`, number>; reason: string | null }
  | { abstained: true; answer: null; probabilities: Record<`${AnswerTo<Q>}`, number> | null; reason: string }
);

export function unanswered(reason: string): Resolved {
  return { answer: null, confidence: 0, probabilities: null, abstained: true, reason };
}

/** Undoes binary error, which would put 1 - 0.32 under a floor of 0.68. */
function rounded(value: number): number {
  return Math.round(value * 1e12) / 1e12;
}

/** The probabilities in the order of `keys`, or what is wrong with them. */
function readProbabilities(question: Question, keys: string[], raw: unknown): number[] | string {
  if (!isRecord(raw)) return 'it is not an object';
  const type = question.kind === 'yesno' ? 'noul' : question.kind;
  if (raw.type !== undefined && raw.type !== type) return `its type is not ${type}`;
  if (raw.choice !== undefined && !keys.includes(raw.choice as string)) return 'its choice is no option';
  if (type === 'noul' && raw.noul !== undefined) {
    return isProbability(raw.noul) ? [rounded(1 - raw.noul), raw.noul] : 'its noul is not from 0 to 1';
  }
  const given = raw.probabilities;
  if (!isRecord(given) || Object.keys(given).length !== keys.length) return 'it needs a probability for each outcome';
  const probabilities = keys.map((key) => member(given, key));
  if (!probabilities.every(isProbability)) return 'it needs a probability from 0 to 1 for each outcome';
  const total = probabilities.reduce((sum, probability) => sum + probability, 0);
  return rounded(Math.abs(total - 1)) <= TOTAL_TOLERANCE ? probabilities : 'its probabilities do not sum to 1';
}

function floorOf(question: Question, key: string): number {
  const own = question.kind === 'choice' ? member(question.floors, key) : undefined;
  return (own as number | undefined) ?? question.floor ?? FLOOR;
}

/**
 * Applies the floors to a SystemOne answer, or to `{probabilities}`. The most probable outcome that clears its own floor
 * stands. If none does, the best that do are tied or the answer is malformed, it abstains.
 */
export function resolve<const Q extends Question>(question: Q, raw: unknown): Resolved<Q>;
export function resolve(question: Question, raw: unknown): Resolved {
  checkQuestion(question, 'the question');
  if (raw == null) return unanswered('no answer');
  const answers = outcomes(question);
  const read = readProbabilities(question, answers.map(String), raw);
  if (typeof read === 'string') return unanswered(`malformed answer: ${read}`);

  const listed = answers.map((answer, index) => ({ answer, key: String(answer), probability: read[index] ?? 0 }));
  const probabilities = Object.fromEntries(listed.map(({ key, probability }) => [key, probability]));
  const likeliest = listed.reduce((best, next) => (next.probability > best.probability ? next : best));
  const [best, second] = listed
    .filter(({ key, probability }) => probability > 0 && probability >= floorOf(question, key))
    .sort((a, b) => b.probability - a.probability);
  const missed = () => `${likeliest.key} is under its floor of ${floorOf(question, likeliest.key)}`;
  if (!best || best.probability === second?.probability) {
    const reason = best ? `tie between ${best.key} and ${second?.key}` : missed();
    return { answer: null, confidence: likeliest.probability, probabilities, abstained: true, reason };
  }
  const reason = best === likeliest ? null : missed();
  return { answer: best.answer, confidence: best.probability, probabilities, abstained: false, reason };
}
