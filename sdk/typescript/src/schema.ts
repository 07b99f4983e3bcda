import { ValidationError } from './errors.js';

export type JsonSchema = Readonly<Record<string, unknown>>;

type Outcome<Value> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly { readonly message: string }[] };

/** What this package uses of Standard Schema and Standard JSON Schema, which zod has from 4.2 on. */
export interface StandardSchema<Value = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Outcome<Value> | Promise<Outcome<Value>>;
    readonly jsonSchema: { readonly input: (options: { target: 'draft-2020-12' }) => JsonSchema };
  };
}

export type Schema = StandardSchema | JsonSchema;

/** Exporting takes zod longer than all the rest of a call. */
const exported = new WeakMap<StandardSchema, JsonSchema>();

function isStandard(schema: Schema): schema is StandardSchema {
  return Boolean(schema?.['~standard']);
}

export function jsonSchema(schema: Schema): JsonSchema {
  if (!isStandard(schema)) return schema;
  let json = exported.get(schema);
  if (!json) {
    const converter = schema['~standard'].jsonSchema;
    if (!converter) throw new TypeError('this schema cannot export itself; use zod 4.2 or later, or a JSON Schema');
    json = converter.input({ target: 'draft-2020-12' });
    exported.set(schema, json);
  }
  return json;
}

/** Applies a zod schema's defaults, refinements and transforms. */
export async function parse(schema: Schema, value: unknown): Promise<unknown> {
  if (!isStandard(schema)) return value;
  const outcome = await schema['~standard'].validate(value);
  if (outcome.issues) throw new ValidationError(outcome.issues, value);
  return outcome.value;
}
