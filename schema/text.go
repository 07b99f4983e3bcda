package schema

import (
	"iter"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"deg/schema/internal/jsontree"
	"deg/schema/value"
)

// Text is a request's context. It is safe for concurrent use.
type Text struct {
	rendered string
	sources  []source // in order
	err      error

	mutex sync.Mutex
	scans map[value.Kind]*scan
	spans map[candidatesKey][]Span
}

// source is a piece of the caller's input that spans can be copied from: a whole plain text, or one string, number
// or boolean of a JSON value.
type source struct {
	node       *jsontree.Node // nil for a plain text
	content    string
	start, end int // in the rendered text
	escapes    []escape
}

// escape is one byte of a source's content that is rendered as several.
type escape struct{ content, start, end int }

// NewText returns a plain text. If it is not valid UTF-8, Err says where, and no field can be filled from it.
func NewText(s string) *Text {
	t := &Text{rendered: s, sources: []source{{content: s, end: len(s)}}}
	if !utf8.ValidString(s) {
		at := 0
		for r, size := utf8.DecodeRuneInString(s); r != utf8.RuneError || size != 1; r, size = utf8.DecodeRuneInString(s[at:]) {
			at += size
		}
		t.err = errorAt(InvalidJSON, "", "the context is not valid UTF-8 at byte %d; save it as UTF-8", at)
	}
	return t
}

// ParseText reads a context given as JSON. A string is a plain text. The model reads any other value as indented
// JSON, and spans are copied from its strings, numbers and booleans.
func ParseText(raw []byte) (*Text, error) {
	document, err := parseJSON(raw, "context")
	if err != nil {
		return nil, err
	}
	if document.Kind == jsontree.String {
		return NewText(document.Text), nil
	}
	t := &Text{}
	if size, limit := indentation(document, 1), max(8*len(raw), 1<<20); size > limit {
		return nil, errorAt(OverLimit, "", "indenting the context would add %d bytes and the limit is %d; flatten it", size, limit)
	}
	t.rendered = string(t.render(make([]byte, 0, len(raw)), document, 0))
	return t, nil
}

// String returns what the model reads.
func (t *Text) String() string { return t.rendered }

// Err reports invalid UTF-8 in a text from NewText. Candidates and Assemble return it too.
func (t *Text) Err() error { return t.err }

func indentation(n *jsontree.Node, depth int) (size int) {
	for _, child := range n.Children {
		size += 2*depth + indentation(child, depth+1)
	}
	return size
}

func (t *Text) render(out []byte, n *jsontree.Node, depth int) []byte {
	switch n.Kind {
	case jsontree.Null:
		return append(out, "null"...)
	case jsontree.Bool, jsontree.Number:
		t.sources = append(t.sources, source{node: n, content: n.Text, start: len(out), end: len(out) + len(n.Text)})
		return append(out, n.Text...)
	case jsontree.String:
		s := source{node: n, content: n.Text, start: len(out) + 1}
		out = jsontree.AppendQuoted(out, n.Text)
		s.end = len(out) - 1
		s.findEscapes(out)
		t.sources = append(t.sources, s)
		return out
	default:
	}
	newLine := func(depth int) { out = append(append(out, '\n'), strings.Repeat("  ", depth)...) }
	out = append(out, n.Brackets()[0])
	for i, child := range n.Children {
		if i > 0 {
			out = append(out, ',')
		}
		if newLine(depth + 1); n.Kind == jsontree.Object {
			out = append(jsontree.AppendQuoted(out, child.Key), ": "...)
		}
		out = t.render(out, child, depth+1)
	}
	if len(n.Children) > 0 {
		newLine(depth)
	}
	return append(out, n.Brackets()[1])
}

func (s *source) findEscapes(rendered []byte) {
	for at, content := s.start, 0; at < s.end; content++ {
		size := 1
		if rendered[at] == '\\' {
			if size = len(`\n`); rendered[at+1] == 'u' {
				size = len(`\u0000`)
			}
			s.escapes = append(s.escapes, escape{content, at, at + size})
		}
		at += size
	}
}

// toRendered maps an offset into the content to one into the rendered text.
func (s *source) toRendered(offset int) int {
	before := sort.Search(len(s.escapes), func(i int) bool { return s.escapes[i].content >= offset })
	if before == 0 {
		return s.start + offset
	}
	last := s.escapes[before-1]
	return last.end + offset - last.content - 1
}

// toContent is the reverse. It fails within a character or an escape.
func (s *source) toContent(at int) (offset int, ok bool) {
	offset = at - s.start
	if before := sort.Search(len(s.escapes), func(i int) bool { return s.escapes[i].start >= at }); before > 0 {
		last := s.escapes[before-1]
		if at < last.end {
			return 0, false
		}
		offset = last.content + 1 + at - last.end
	}
	return offset, offset == len(s.content) || utf8.RuneStart(s.content[offset])
}

// sourceAt returns the source in which a span can begin at start, and the offset into its content.
func (t *Text) sourceAt(start int) (*source, int) {
	i := sort.Search(len(t.sources), func(i int) bool { return t.sources[i].end > start })
	if i == len(t.sources) || start < t.sources[i].start {
		return nil, 0
	}
	offset, ok := t.sources[i].toContent(start)
	if !ok {
		return nil, 0
	}
	return &t.sources[i], offset
}

// Limit returns the furthest end of a span that begins at start, or start itself if none can begin there.
func (t *Text) Limit(start int) int {
	if s, _ := t.sourceAt(start); s != nil {
		return s.end
	}
	return start
}

// Advance returns the end of the span of so many code points that begins at start, if there is one.
func (t *Text) Advance(start, codePoints int) (end int, ok bool) {
	s, offset := t.sourceAt(start)
	if s == nil {
		return 0, false
	}
	for ; codePoints > 0 && offset < len(s.content); codePoints-- {
		_, size := utf8.DecodeRuneInString(s.content[offset:])
		offset += size
	}
	return s.toRendered(offset), codePoints == 0
}

// Piece is a range of bytes of String.
type Piece struct {
	Start, End int
	// Opens marks the first piece of a value, and Blank an escape that stands for white space.
	Opens, Blank bool
}

// Pieces cuts String wherever a JSON value or an escape begins or ends. A plain text is one piece.
func (t *Text) Pieces() iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		at, opening, going := 0, 0, true
		cut := func(end int, blank bool) {
			going = going && (end == at || yield(Piece{at, end, at == opening, blank}))
			at = end
		}
		for _, s := range t.sources {
			opening = s.start
			cut(s.start, false)
			for _, e := range s.escapes {
				cut(e.start, false)
				cut(e.end, unicode.IsSpace(rune(s.content[e.content])))
			}
			cut(s.end, false)
		}
		opening = -1
		cut(len(t.rendered), false)
	}
}

// locate returns the source of a span that is not empty, and the span's offsets into its content.
func (t *Text) locate(start, end int) (s *source, from, to int, ok bool) {
	if s, from = t.sourceAt(start); s == nil || end <= start || end > s.end {
		return nil, 0, 0, false
	}
	to, ok = s.toContent(end)
	return s, from, to, ok
}

// ruler converts byte offsets to another unit. It keeps a count at every mark of a long source, so that many spans
// cost one reading.
type ruler struct {
	unit  Unit
	marks map[*source][]int
}

const markBytes = 512

func (r *ruler) measure(s *source, offset int) int {
	if r.unit == Bytes {
		return offset
	}
	mark := offset / markBytes
	if mark == 0 {
		return r.count(s.content[:offset])
	}
	counts := r.marks[s]
	if counts == nil {
		counts = []int{0}
	}
	for i := len(counts); i <= mark; i++ {
		counts = append(counts, counts[i-1]+r.count(s.content[(i-1)*markBytes:i*markBytes]))
	}
	r.marks[s] = counts
	return counts[mark] + r.count(s.content[mark*markBytes:offset])
}

// count goes by each character's first byte, so that a mark may fall within a character.
func (r *ruler) count(s string) (units int) {
	const firstOfFourBytes = 0xF0
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			units++
		}
		if r.unit == UTF16 && s[i] >= firstOfFourBytes {
			units++
		}
	}
	return units
}
