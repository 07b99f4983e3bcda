// Package pattern matches ECMAScript regular expressions one code point at a time.
//
// One lazily built automaton serves to check a string, to scan a text and to steer generation. It never
// backtracks, and its work is counted, so no pattern can take long. Lookahead and lookbehind are supported;
// backreferences, which no finite automaton can match, are refused.
//
// It imports nothing else of deg's.
package pattern
