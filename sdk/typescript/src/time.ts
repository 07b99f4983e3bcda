import { APITimeoutError } from './errors.js';

/** `setTimeout` fires at once for more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** React Native's signals have no `reason`. */
export function abortReason(signal: AbortSignal): unknown {
  return signal.reason ?? Object.assign(new Error('the call was aborted'), { name: 'AbortError' });
}

export function checkTimeout(timeoutMs: number): void {
  if (!(timeoutMs > 0)) throw new TypeError('timeoutMs must be above 0');
}

/** Calls `onTime` after `ms`, or `onAbort` if the signal fires first. It returns what cancels both. */
function watch(ms: number, signal: AbortSignal | undefined, onTime: () => void, onAbort: (reason: unknown) => void) {
  if (signal?.aborted) throw abortReason(signal);
  const cancel = () => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', aborted);
  };
  const aborted = () => {
    cancel();
    if (signal) onAbort(abortReason(signal));
  };
  const timer = setTimeout(
    () => {
      cancel();
      onTime();
    },
    Math.min(ms, LONGEST_TIMER_MS),
  );
  signal?.addEventListener('abort', aborted);
  return cancel;
}

export function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => watch(ms, signal, resolve, reject));
}

/** Runs `work` until the timeout or `outer` fires, and then rejects even if the work ignores its own signal. */
export function within<T>(
  timeoutMs: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => T | PromiseLike<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const stop = (reason: unknown) => {
      reject(reason);
      controller.abort(reason);
    };
    const cancel = watch(timeoutMs, outer, () => stop(new APITimeoutError(`timed out after ${timeoutMs} ms`)), stop);
    (async () => work(controller.signal))().finally(cancel).then(resolve, reject);
  });
}
