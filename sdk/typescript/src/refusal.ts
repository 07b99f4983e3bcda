import {
  APIError,
  AuthenticationError,
  BadRequestError,
  LimitError,
  NotFoundError,
  RateLimitError,
  SchemaError,
  ServerError,
  UnfillableError,
} from './errors.js';
import { member } from './json.js';

const byCode = new Map<string | null, typeof APIError>([
  ['invalid_schema', SchemaError],
  ['unsupported_schema', SchemaError],
  ['unfillable', UnfillableError],
  ['max_tokens_exceeded', LimitError],
]);
const byStatus: Record<number, typeof APIError> = {
  400: BadRequestError,
  401: AuthenticationError,
  403: AuthenticationError,
  404: NotFoundError,
  413: LimitError,
  422: BadRequestError,
  429: RateLimitError,
};

function text(value: unknown): string | null {
  return typeof value === 'string' ? value : null;
}

/** The error for a reply in any of the server's three formats. */
export function refusal(response: Response, body: unknown): APIError {
  const detail = member(body, 'detail');
  const fault: unknown = Array.isArray(detail) ? detail[0] : (detail ?? member(body, 'error'));
  const code = text(member(fault, 'code') ?? member(fault, 'error_type'));
  const pointer = text(member(fault, 'pointer'));
  const path = member(fault, 'loc');
  const place = Array.isArray(path) ? path.slice(1).join('.') : pointer;
  const said = text(member(fault, 'message') ?? member(fault, 'msg') ?? fault) ?? code ?? 'no reason given';

  // OpenAI's format gives a text that is too long no code or status of its own.
  const tooLong = response.status === 400 && said.includes('exceeds the token limit');
  const byDefault = byStatus[response.status] ?? (response.status >= 500 ? ServerError : APIError);
  const Kind = tooLong ? LimitError : (byCode.get(code) ?? byDefault);
  return new Kind(`HTTP ${response.status}${place ? ` at ${place}` : ''}: ${said}`, response, body, code, pointer);
}
