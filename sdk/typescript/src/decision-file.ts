import { isRecord, parseJson } from './json.js';
import { type AnswerTo, checkQuestion, outcomes, type Question } from './questions.js';

const VERSION = 1;

export interface Case {
  line: number;
  state: unknown;
  /** The right answers, with null where abstaining is right. */
  expect: (AnswerTo | null)[];
  jev: unknown;
  ms: number;
}

export interface DecisionFile {
  decision: string;
  question: Question;
  partlyRefreshed: boolean;
  cases: Case[];
}

function fail(line: number, fault: string): never {
  throw new TypeError(`line ${line}: ${fault}`);
}

function readObject(text: string, line: number): Record<string, unknown> {
  const value = parseJson(text);
  return isRecord(value) ? value : fail(line, 'expected one JSON object on each line');
}

function readCase(text: string, line: number, question: Question): Case {
  const { state, expect, jev, ms } = readObject(text, line);
  if (state == null) fail(line, 'the case has no state');
  if (expect === undefined) fail(line, 'the case has no expect; write null where only abstaining is right');
  const right = Array.isArray(expect) ? expect : [expect];
  const possible = [...outcomes(question), null];
  if (!right.length || !right.every((answer) => possible.includes(answer))) {
    fail(line, `expect must be one or more of ${JSON.stringify(possible)}`);
  }
  return { line, state, expect: right, jev, ms: typeof ms === 'number' ? ms : 0 };
}

/** Reads a header line `{decision, question, note}`, and then a line `{state, expect, jev, ms}` for each case. */
export function readDecisionFile(text: string): DecisionFile {
  if (text.includes('\0')) throw new TypeError('the file seems to be UTF-16; decode it as that, or save it as UTF-8');
  // trim also takes a byte order mark away.
  const lines = text.split(/\r\n?|\n/).map((content, index) => ({ content: content.trim(), line: index + 1 }));
  const [first, ...rest] = lines.filter(({ content }) => content);
  if (!first) throw new TypeError('the file is empty');
  const header = readObject(first.content, first.line);
  const version = header.version ?? VERSION;
  if (version !== VERSION) {
    fail(first.line, `the file has format version ${JSON.stringify(version)}, and this SDK reads version ${VERSION}`);
  }
  if (typeof header.decision !== 'string' || !header.decision) fail(first.line, 'the header needs the name "decision"');
  const question = header.question as Question;
  checkQuestion(question, `line ${first.line}: question`);
  if (!rest.length) fail(first.line, 'no cases follow the header');
  const cases = rest.map(({ content, line }) => readCase(content, line, question));
  return { decision: header.decision, question, partlyRefreshed: Boolean(header.partly_refreshed), cases };
}
