/** The bodies of the server's routes, and the types of answers as they follow from the questions. */

/** A text, or JSON for the model to read. */
export type Content = string | object;
export type Span = [start: number, end: number];

export interface Usage {
  input_tokens: number;
  output_tokens: number;
}

export interface Options {
  temperature?: number;
  seed?: number;
  date_order?: 'DMY' | 'MDY' | 'YMD';
  decimal_mark?: '.' | ',';
  default_offset?: string;
  /** This client's default is `utf16`, which is what `slice` counts. */
  offset_unit?: 'utf16' | 'code_points' | 'bytes';
  min_confidence?: number | Readonly<Record<string, number | Readonly<Record<string, number>>>>;
}

export interface FieldMeta {
  mode: string;
  answer_confidence?: number;
  probabilities?: Record<string, number>;
  span?: Span;
  source?: string;
  raw?: string;
  key_span?: Span;
  key_source?: string;
  variant?: string;
  variant_probabilities?: Record<string, number>;
  output_tokens?: number;
  finish_reason?: 'stop' | 'length';
  null_reason?: string;
  likely_absent?: boolean;
  capped?: boolean;
  dropped?: number;
  dropped_reason?: string;
  abstained?: boolean;
  fell_back_from?: string;
}

export interface Filled<Value = unknown> {
  model: string;
  value: Value;
  /** By JSON pointer into the value. */
  meta: Record<string, FieldMeta>;
  usage: { prompt_tokens: number; generated_tokens: number; windows?: number };
  plan: string;
  /** Given by a model that was trained for particular schemas: whether this is one. */
  trained_schema?: boolean;
}

export interface Plan {
  model: string;
  plan: string;
  /** Given by a model that was trained for particular schemas: whether this is one. */
  trained_schema?: boolean;
  fields: { pointer: string; mode: string; options?: number; nullable?: boolean; optional?: boolean }[];
  cost: Record<'context_tokens' | 'windows' | 'field_tokens' | 'generated_tokens' | 'work', number>;
}

type TextQuestion = { instructions: Content; pattern?: string; min_length?: number; max_length?: number } & (
  | { type: 'extract'; value_type?: 'string' | 'number' | 'integer' | 'date' | 'date-time' | 'email' | 'uri' | 'uuid' }
  | { type: 'generate'; max_tokens?: number }
);

type Extracted<Kind> = Kind extends 'number' | 'integer' ? number : string;

type TextAnswer<Q> = Q extends { type: 'generate' }
  ? { type: 'generate'; text: string; output_tokens: number }
  : {
      type: 'extract';
      value: ('value_type' extends keyof Q ? Extracted<Q['value_type']> : string) | null;
      span: Span | null;
      source?: string;
      confidence: number;
      null_reason?: string;
    };

export type SystemOneQuestion =
  | { type: 'noul'; instructions?: Content | null; criteria?: { true?: Content | null; false?: Content | null } | null }
  | {
      type: 'choice';
      instructions?: Content | null;
      criteria: Readonly<Record<string, Content | null>> | readonly string[];
    }
  | { type: 'score'; instructions?: Content | null; criteria: readonly Content[] }
  | TextQuestion;

type OptionName<Criteria> = Criteria extends readonly (infer Name extends string)[]
  ? Name
  : `${Exclude<keyof Criteria, symbol>}`;

export type SystemOneAnswer<Q = SystemOneQuestion> = (Q extends { type: 'noul' }
  ? { type: 'noul'; noul: number }
  : Q extends { type: 'choice'; criteria: infer Criteria }
    ? {
        type: 'choice';
        choice: OptionName<Criteria>;
        confidence: number;
        probabilities: Record<OptionName<Criteria>, number>;
      }
    : Q extends { type: 'score' }
      ? {
          type: 'score';
          score: number;
          confidence: number;
          legend: Record<string, Content>;
          probabilities: Record<string, number>;
        }
      : TextAnswer<Q>) & {
  abstention?: 'passed' | 'abstained' | 'unevaluated';
  abstention_threshold?: number;
  answer_confidence?: number;
  low_confidence?: boolean;
  x_tied?: boolean;
  x_fell_back_from?: string;
};

export interface SystemOneReply<Qs> {
  model: string;
  answers: { -readonly [Name in keyof Qs]: SystemOneAnswer<Qs[Name]> };
  usage: Usage;
}

export type DecisionsQuestion = { name?: string; instructions: Content } & (
  | { type: 'predicate' }
  | { type: 'choice'; choices: readonly { value: string | boolean; description?: string }[] }
  | { type: 'score'; levels: readonly { label: string; description?: string }[] }
  | TextQuestion
);

export type DecisionsAnswer<Q = DecisionsQuestion> = (Q extends { type: 'predicate' }
  ? { type: 'predicate'; probability: number }
  : Q extends { type: 'choice'; choices: infer Choices extends readonly { value: unknown }[] }
    ? {
        type: 'choice';
        choice: Choices[number]['value'];
        confidence: number;
        probabilities: { value: Choices[number]['value']; probability: number }[];
      }
    : Q extends { type: 'score' }
      ? {
          type: 'score';
          score: number;
          confidence: number;
          probabilities: { value: number; label: string; probability: number }[];
        }
      : TextAnswer<Q>) & { name: string | null };

export interface Refusal {
  type: 'refusal';
  name: string | null;
}

/** An answer can be a refusal only where the options may hold `min_confidence`. */
export interface Decision<Qs, O = Options> {
  model: string;
  answers: {
    -readonly [I in keyof Qs]: DecisionsAnswer<Qs[I]> | ('min_confidence' extends keyof O ? Refusal : never);
  };
  usage: Usage & { total_tokens: number; input_tokens_details: { cached_tokens: number } };
}
