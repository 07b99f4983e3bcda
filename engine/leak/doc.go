// Package leak keeps evaluation texts out of training data.
//
// Texts are compared by their letters and digits alone, after NFKC and in lower case. A text leaks if it contains an
// evaluation context that starts and ends at its word boundaries. A context of fewer than three words or eight
// bytes, such as "hello", stands in many texts by chance, so only a text that equals it leaks. In scripts that are
// written without spaces, each character is a word.
//
// The suite's and JevBench's contexts are always guarded, by hashes in fingerprints.bin. To make it again:
//
//	go run ./engine/leak/generate DATA engine/leak/fingerprints.bin
//
// It imports engine/records.
package leak
