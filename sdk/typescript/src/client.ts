import { connect, DEFAULT_URL, type HttpOptions, type Post } from './http.js';
import { type JsonSchema, jsonSchema, parse, type Schema, type StandardSchema } from './schema.js';
import { checkTimeout, within } from './time.js';
import type {
  Content,
  Decision,
  DecisionsQuestion,
  Filled,
  Options,
  Plan,
  SystemOneQuestion,
  SystemOneReply,
} from './wire.js';

export interface ClientOptions extends HttpOptions {
  url?: string | undefined;
  apiKey?: string | undefined;
  model?: string | undefined;
  /** For a whole call, retries included. The default is 5 minutes, which is as long as Node's fetch waits. */
  timeoutMs?: number | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
}

interface Request<O = Options> {
  model?: string | undefined;
  options?: O | undefined;
}

/** A client of one deg server. Spans count UTF-16 units, so `text.slice(...span)` is what was copied. */
export class Deg {
  private readonly post: Post;
  private readonly model: string | undefined;
  private readonly timeoutMs: number;

  constructor(options?: ClientOptions);
  constructor(url: string, options?: Omit<ClientOptions, 'url'>);
  constructor(first: string | ClientOptions = {}, second: ClientOptions = {}) {
    const options = typeof first === 'string' ? { ...second, url: first } : first;
    this.post = connect(options.url ?? DEFAULT_URL, options.apiKey, options);
    this.model = options.model;
    this.timeoutMs = options.timeoutMs ?? 300_000;
  }

  /** OpenAI's Decisions format. */
  readonly decisions = {
    create: <const Qs extends readonly DecisionsQuestion[], O extends Options = Record<never, never>>(
      request: Request<O> & { input: string | readonly object[]; questions: Qs },
      call?: CallOptions,
    ): Promise<Decision<Qs, O>> => this.send('/v1/decisions', request, call),
  };

  /** Answers named questions in SystemOne's format. */
  systemone<const Qs extends Readonly<Record<string, SystemOneQuestion>>>(
    request: Request & { state: Content; questions: Qs },
    call?: CallOptions,
  ): Promise<SystemOneReply<Qs>> {
    return this.send('/v1/systemone', request, call);
  }

  /** Fills a zod schema, which then parses the value, or a JSON Schema. */
  fill<Value>(
    request: Request & { context: Content; schema: StandardSchema<Value> },
    call?: CallOptions,
  ): Promise<Filled<Value>>;
  fill<Value = unknown>(
    request: Request & { context: Content; schema: JsonSchema },
    call?: CallOptions,
  ): Promise<Filled<Value>>;
  async fill(request: Request & { context: Content; schema: Schema }, call?: CallOptions): Promise<Filled> {
    const body = { ...request, schema: jsonSchema(request.schema) };
    const reply = await this.send<Filled>('/v1/fill', body, call);
    reply.value = await parse(request.schema, reply.value);
    return reply;
  }

  /** Says how each field would be filled, without running the model. */
  async compileSchema(schema: Schema, { model, ...call }: CallOptions & { model?: string } = {}): Promise<Plan> {
    const body = { model, schema: jsonSchema(schema) };
    return this.send('/v1/plan', body, call);
  }

  private async send<Reply>(path: string, request: Request, call: CallOptions = {}): Promise<Reply> {
    const timeoutMs = call.timeoutMs ?? this.timeoutMs;
    checkTimeout(timeoutMs);
    const options = { ...request.options, offset_unit: request.options?.offset_unit ?? 'utf16' };
    const body = { ...request, model: request.model ?? this.model, options };
    return (await within(timeoutMs, call.signal, (signal) => this.post(path, body, signal))) as Reply;
  }
}
