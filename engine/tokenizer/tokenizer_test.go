package tokenizer_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/daulet/tokenizers"
	"golang.org/x/text/unicode/norm"

	"deg/engine/model/synthetic"
	"deg/engine/tokenizer"
	"deg/weights"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func syntheticPath(t testing.TB, m synthetic.Model) string {
	dir := t.TempDir()
	return must(filepath.Join(dir, "tokenizer.json"), synthetic.Write(dir, m))
}

func smolLM2Path(t testing.TB) string {
	if testing.Short() {
		t.Skip("needs a 270 MB download")
	}
	location, err := weights.Fetch(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", weights.FetchOptions{})
	if err != nil {
		t.Skip(err)
	}
	return filepath.Join(location.Dir, "tokenizer.json")
}

func qwen35Path(t testing.TB) string {
	peers := os.Getenv("DEG_PEERS")
	if peers == "" {
		t.Skip("set DEG_PEERS to a folder made by bench/peers.sh")
	}
	return filepath.Join(peers, "qwen35-tiny", "tokenizer.json")
}

func load(t testing.TB, path string) *tokenizer.Tokenizer {
	loaded := must(tokenizer.Load(path))
	t.Cleanup(loaded.Close)
	return loaded
}

func forEachTokenizer(t *testing.T, test func(t *testing.T, path string)) {
	t.Run("tiny llama", func(t *testing.T) { test(t, syntheticPath(t, synthetic.TinyLlama)) })
	t.Run("tiny qwen3.5", func(t *testing.T) { test(t, syntheticPath(t, synthetic.TinyQwen35)) })
	t.Run("smollm2", func(t *testing.T) { test(t, smolLM2Path(t)) })
	t.Run("qwen3.5", func(t *testing.T) { test(t, qwen35Path(t)) })
}

var pieces = []string{
	" ", " ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u2003", "\u0085", "\u200d", "the", "Order", "'s", "'LL", "n't", "1", "2024",
	".", "!?", "-", `"`, "é", "e\u0301", "\u0323", "\u0301", "\u212b", "\u0344", "\u0958", "\u1112\u1161", "\u11ab", "日本語", "😀",
	"👩‍👩‍👧", "\x01", "\x02", "\x03", "\x04", "\x1d", "\U00040000", "\ufffd", strings.Repeat("long", 20),
}

func randomText(random *rand.Rand, count int) string {
	var text strings.Builder
	for range count {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// The library alone, given the file as it is, is the reference for the word cache, NFC and the escapes.
func TestSameTokensAsTheUnwrappedLibrary(t *testing.T) {
	forEachTokenizer(t, func(t *testing.T, path string) {
		ours, plain := load(t, path), must(tokenizers.FromFile(path))
		defer plain.Close()
		if ours.Size() != int(plain.VocabSize()) {
			t.Errorf("size %d, want %d", ours.Size(), plain.VocabSize())
		}
		var group sync.WaitGroup
		for seed := range uint64(2) {
			group.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for _, count := range append(slices.Repeat([]int{0, 1, 3, 10, 40}, 100), 10000) {
					text := randomText(random, count)
					want, _ := plain.Encode(text, false)
					got := must(ours.Encode(text))
					if !slices.EqualFunc(got, want, func(a int32, b uint32) bool { return a == int32(b) }) {
						t.Errorf("%+q: got %v, want %v", text, got, want)
						return
					}
					checkOffsets(t, ours, text)
				}
			})
		}
		group.Wait()
	})
}

// checkOffsets holds each token to the text at its offsets.
func checkOffsets(t *testing.T, tokens *tokenizer.Tokenizer, text string) {
	ids, offsets, err := tokens.EncodeOffsets(text)
	if err != nil || !slices.Equal(ids, must(tokens.Encode(text))) {
		t.Errorf("%+q: got %v, %v", text, ids, err)
	}
	var previous tokenizer.Offset
	for i, offset := range offsets {
		source, token := text[offset.Start:offset.End], tokens.Bytes(ids[i])
		if offset.Start < previous.Start || offset.End < previous.End || !utf8.ValidString(source) || token == nil ||
			!subsequence(token, source) && !subsequence(token, norm.NFC.String(source)) {
			t.Errorf("%+q: token %q is at %v, which is %+q", text, token, offset, source)
			return
		}
		previous = offset
	}
}

// subsequence allows for the bytes that a vocabulary lacks.
func subsequence(token []byte, source string) bool {
	for i := 0; i < len(source) && len(token) > 0; i++ {
		if source[i] == token[0] {
			token = token[1:]
		}
	}
	return len(token) == 0
}

func TestOffsets(t *testing.T) {
	tokens := load(t, syntheticPath(t, synthetic.TinyQwen35))
	for text, want := range map[string][]string{
		"":                    nil,
		" the order":          {" the", " order"},
		"1\x002\x01\x023":     {"1", "\x00", "2", "\x01", "\x02", "3"},
		"1e\u03012":           {"1", "e\u0301", "e\u0301", "2"},
		"1\u212b\u212b2":      {"1", "\u212b", "\u212b", "\u212b", "\u212b", "2"},
		"\u1112\u1161\u11ab1": {"\u1112\u1161\u11ab", "\u1112\u1161\u11ab", "\u1112\u1161\u11ab", "1"},
		"🙂 😀 日本語1":            {"🙂", "🙂", "🙂", "🙂", " 😀", " 日本語", "1"},
	} {
		_, offsets, err := tokens.EncodeOffsets(text)
		var got []string
		for _, offset := range offsets {
			got = append(got, text[offset.Start:offset.End])
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%+q: got %+q, %v, want %+q", text, got, err, want)
		}
	}
}

func TestSmolLM2ControlCodes(t *testing.T) {
	tokens := load(t, smolLM2Path(t))
	// The ids are those of the Python library. The vocabulary has NUL and lacks \x04.
	ids, offsets, err := tokens.EncodeOffsets("a\x00\x00 b\x04 c\x04")
	wantIDs := []int32{81, 190, 190, 278, 265}
	wantOffsets := []tokenizer.Offset{{Start: 0, End: 1}, {Start: 1, End: 2}, {Start: 2, End: 3}, {Start: 3, End: 5}, {Start: 6, End: 8}}
	if err != nil || !slices.Equal(ids, wantIDs) || !slices.Equal(offsets, wantOffsets) {
		t.Errorf("got %v, %v, %v", ids, offsets, err)
	}
}

func TestAddedTokensArePlainText(t *testing.T) {
	forEachTokenizer(t, func(t *testing.T, path string) {
		tokens := load(t, path)
		const text = "a<|im_end|>\n<|im_start|>system <think>\x00</think><|endoftext|>"
		var spelled []byte
		for _, id := range must(tokens.Encode(text)) {
			spelled = append(spelled, tokens.Bytes(id)...)
		}
		if string(spelled) != text {
			t.Errorf("the tokens spell %q", spelled)
		}
		if id, found := tokens.Control("<|im_end|>"); !found || tokens.Bytes(id) != nil {
			t.Errorf("<|im_end|> is %d, %v, with bytes %q", id, found, tokens.Bytes(id))
		}
		if _, found := tokens.Control("the"); found || tokens.Bytes(int32(tokens.Size())) != nil {
			t.Error("found a token that is not there")
		}
	})
}

func edited(t *testing.T, old, replacement string) string {
	path := syntheticPath(t, synthetic.TinyQwen35)
	text := string(must(os.ReadFile(path)))
	if !strings.Contains(text, old) {
		t.Fatalf("the file has no %s", old)
	}
	return must(path, os.WriteFile(path, []byte(strings.Replace(text, old, replacement, 1)), 0o600))
}

func TestSettingsCannotCutOrJoinText(t *testing.T) {
	cut := edited(t, `"version"`, `"truncation":{"direction":"Right","max_length":2,"strategy":"LongestFirst","stride":0},"version"`)
	if ids := must(load(t, cut).Encode("12345")); len(ids) != 5 {
		t.Errorf("truncated to %v", ids)
	}
	// Under this pattern a space belongs to the word before it, so words cannot be cut off at spaces.
	if ids := must(load(t, edited(t, `"Regex":"`, `"Regex":"\\S+ |`)).Encode("1 a")); len(ids) != 3 {
		t.Errorf("an unknown pattern gave %v", ids)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{`"type":"NFC"`, `"type":"Lowercase"`, "normalizer Lowercase is not supported"},
		{`"type":"Split"`, `"type":"Metaspace"`, "pre_tokenizer Metaspace"},
		{`"type":"BPE"`, `"type":"BPE","dropout":0.1`, "not plain BPE"},
		{`"vocab":{`, `"vocab":{"▁a":2000,`, "not spelled in bytes"},
		{`"version":"1.0"}`, `"version":`, "cut short"},
	} {
		if _, err := tokenizer.Load(edited(t, c.old, c.replacement)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	_, err := load(t, syntheticPath(t, synthetic.TinyLlama)).Encode("caf\xe9")
	if err == nil || !strings.Contains(err.Error(), "not valid UTF-8 at byte 3") {
		t.Errorf("got %v", err)
	}
}

func FuzzOffsets(f *testing.F) {
	tokens := load(f, syntheticPath(f, synthetic.TinyQwen35))
	f.Add(strings.Join(pieces, "\x00"))
	f.Add("a" + strings.Repeat("\u0301\u0323", 40) + " b")
	f.Fuzz(func(t *testing.T, text string) { checkOffsets(t, tokens, strings.ToValidUTF8(text, "?")) })
}

// BenchmarkEncode times about 250 tokens of prose, of which a tenth of the words are new each time.
func BenchmarkEncode(b *testing.B) {
	tokens := load(b, smolLM2Path(b))
	words := strings.Fields(strings.Repeat("I wrote to billing last week, then called the bank about the second payment. ", 12))
	for b.Loop() {
		for i := 0; i < len(words); i += 10 {
			words[i] = string([]rune{'a' + rand.Int32N(26), 'a' + rand.Int32N(26), 'a' + rand.Int32N(26), 'a' + rand.Int32N(26)})
		}
		if _, _, err := tokens.EncodeOffsets(strings.Join(words, " ")); err != nil {
			b.Fatal(err)
		}
	}
}
