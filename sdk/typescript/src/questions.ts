import { isRecord } from './json.js';

export type Question = {
  /** The least probability at which an answer stands. The default is `FLOOR`. */
  readonly floor?: number | undefined;
} & (
  | {
      readonly kind: 'choice';
      /** Each option's description, by its name. */
      readonly options: Readonly<Record<string, string | null>>;
      readonly instructions?: string | undefined;
      /** Floors of single options, in place of `floor`. */
      readonly floors?: Readonly<Record<string, number | undefined>> | undefined;
    }
  | {
      readonly kind: 'yesno';
      readonly question: string;
      readonly yes?: string | undefined;
      readonly no?: string | undefined;
    }
  | {
      readonly kind: 'score';
      /** Lowest first. The answer is a level's index. */
      readonly levels: readonly string[];
      readonly instructions?: string | undefined;
    }
);

export type Questions = Readonly<Record<string, Question>>;

export type AnswerTo<Q extends Question = Question> = Q extends { kind: 'choice'; options: infer Options }
  ? `${Exclude<keyof Options, symbol>}`
  : Q extends { kind: 'yesno' }
    ? boolean
    : number;

/** Every answer that a question can have. As text, each is the key of its probability. */
export function outcomes(question: Question): AnswerTo[] {
  switch (question.kind) {
    case 'choice':
      return Object.keys(question.options);
    case 'yesno':
      return [false, true];
    case 'score':
      return question.levels.map((_, index) => index);
  }
}

export function isProbability(value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value <= 1;
}

function faultOf(question: Question): string | undefined {
  if (!isRecord(question)) return 'expected an object';
  if (question.floor != null && !isProbability(question.floor)) return 'floor must be from 0 to 1';
  if (question.kind !== 'choice' && 'floors' in question && question.floors) return 'only a choice has floors';
  switch (question.kind) {
    case 'choice':
      if (!isRecord(question.options) || !Object.keys(question.options).length) return 'a choice needs options';
      for (const [option, floor] of Object.entries(question.floors ?? {})) {
        if (!Object.hasOwn(question.options, option)) return `floors names "${option}", which is no option`;
        if (floor != null && !isProbability(floor)) return `the floor of "${option}" must be from 0 to 1`;
      }
      return undefined;
    case 'yesno':
      return typeof question.question === 'string' ? undefined : 'a yesno needs a question';
    case 'score':
      return Array.isArray(question.levels) && question.levels.length ? undefined : 'a score needs levels';
    default:
      return 'kind must be "choice", "yesno" or "score"';
  }
}

/** A mistake in a question is the program's, so it throws where a bad answer would abstain. */
export function checkQuestion(question: Question, place: string): void {
  const fault = faultOf(question);
  if (fault) throw new TypeError(`${place}: ${fault}`);
}
