/** SHA-256, as in FIPS 180-4. React Native and pages served over plain HTTP have no `crypto.subtle`. */

const primes: number[] = [];
for (let n = 2; primes.length < 64; n++) {
  if (primes.every((prime) => n % prime)) primes.push(n);
}
const fractionBits = (root: number) => ((root % 1) * 2 ** 32) | 0;
const INITIAL = Int32Array.from(primes.slice(0, 8), (prime) => fractionBits(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(primes, (prime) => fractionBits(Math.cbrt(prime)));

const rotate = (word: number, bits: number) => (word >>> bits) | (word << (32 - bits));
const at = (words: Int32Array, index: number) => words[index] ?? 0;

/** The text's UTF-8 as big-endian words, padded to whole blocks. */
function pad(text: string): Int32Array {
  // Older React Native has no TextEncoder.
  const bytes = `${text.replace(/[\u0080-\uffff]+/g, (run) => unescape(encodeURIComponent(run)))}\x80`;
  const words = new Int32Array(16 * Math.ceil((bytes.length + 8) / 64));
  for (let i = 0; i < bytes.length; i++)
    words[i >> 2] = at(words, i >> 2) | (bytes.charCodeAt(i) << (24 - 8 * (i & 3)));
  const bits = 8 * (bytes.length - 1);
  words.set([bits / 2 ** 32, bits], words.length - 2);
  return words;
}

function compress(state: Int32Array, schedule: Int32Array): void {
  for (let t = 16; t < 64; t++) {
    const x = at(schedule, t - 15);
    const y = at(schedule, t - 2);
    const mixed = (rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3)) + (rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10));
    schedule[t] = at(schedule, t - 16) + at(schedule, t - 7) + mixed;
  }
  let { 0: a = 0, 1: b = 0, 2: c = 0, 3: d = 0, 4: e = 0, 5: f = 0, 6: g = 0, 7: h = 0 } = state;
  for (let t = 0; t < 64; t++) {
    const chosen = (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g));
    const first = (h + chosen + at(ROUNDS, t) + at(schedule, t)) | 0;
    const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g;
    g = f;
    f = e;
    e = (d + first) | 0;
    d = c;
    c = b;
    b = a;
    a = (first + second) | 0;
  }
  [a, b, c, d, e, f, g, h].forEach((word, index) => {
    state[index] = at(state, index) + word;
  });
}

/** The digest, in hexadecimal, of a text with no lone surrogates. */
export function sha256(text: string): string {
  const words = pad(text);
  const state = INITIAL.slice();
  const schedule = new Int32Array(64);
  for (let start = 0; start < words.length; start += 16) {
    schedule.set(words.subarray(start, start + 16));
    compress(state, schedule);
  }
  return Array.from(state, (word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
}
