/** The base of this package's errors. */
export class DegError extends Error {
  override name = 'DegError';
}

/** The server could not be reached, or broke off. */
export class APIConnectionError extends DegError {
  override name = 'APIConnectionError';
}

export class APITimeoutError extends APIConnectionError {
  override name = 'APITimeoutError';
}

/** The value is valid against the JSON Schema, but fails a check that only the zod schema has. */
export class ValidationError extends DegError {
  override name = 'ValidationError';
  constructor(
    readonly issues: readonly { readonly message: string }[],
    readonly value: unknown,
  ) {
    super(issues.map((issue) => issue.message).join('; '));
  }
}

/** The server refused the request, or its reply made no sense. */
export class APIError extends DegError {
  override name = 'APIError';
  readonly status: number;
  readonly headers: Headers;
  readonly requestId: string | null;
  constructor(
    message: string,
    response: Pick<Response, 'status' | 'headers'>,
    readonly body: unknown,
    readonly code: string | null = null,
    /** A JSON pointer into the schema, the options, the value or the request, where the server gave one. */
    readonly pointer: string | null = null,
  ) {
    super(message);
    this.status = response.status;
    this.headers = response.headers;
    this.requestId = response.headers.get('x-request-id');
  }
}

export class BadRequestError extends APIError {
  override name = 'BadRequestError';
}

/** The schema is invalid or unsupported at `pointer`. */
export class SchemaError extends BadRequestError {
  override name = 'SchemaError';
}

/** The request is over one of the server's limits. */
export class LimitError extends BadRequestError {
  override name = 'LimitError';
}

/** The text has no value for the required field at `pointer`. `body.partial` has the other fields. */
export class UnfillableError extends APIError {
  override name = 'UnfillableError';
}

export class AuthenticationError extends APIError {
  override name = 'AuthenticationError';
}

export class NotFoundError extends APIError {
  override name = 'NotFoundError';
}

/** The server was still overloaded after every retry. */
export class RateLimitError extends APIError {
  override name = 'RateLimitError';
}

export class ServerError extends APIError {
  override name = 'ServerError';
}
