package datagen

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"deg/engine/records"
)

type document struct {
	text, license, url string
	// rank is the document's place in the seed's order, and equal for copies of one text.
	rank uint64
}

// corpus holds only the documents that the attempts will reach. More attempts add to their end, so a run can be extended.
type corpus struct {
	documents   []document
	fingerprint string
	// collection is a URL that most of the texts have. It names where they were gathered, not one document.
	collection string
}

func (r *run) loadCorpus() error {
	from, _ := filepath.Abs(r.Corpus)
	if out, _ := filepath.Abs(r.Out); strings.HasPrefix(out+string(filepath.Separator), from+string(filepath.Separator)) {
		return errors.New("--out lies within the corpus, where its files would be read as texts; choose another folder")
	}
	if err := r.guard.CheckPath(r.Corpus); err != nil {
		return err
	}
	c := &corpus{}
	settle := func() {
		slices.SortStableFunc(c.documents, func(a, b document) int { return cmp.Compare(a.rank, b.rank) })
		c.documents = slices.CompactFunc(c.documents, func(a, b document) bool { return a.rank == b.rank })
		if r.Attempts > 0 && len(c.documents) > r.Attempts {
			c.documents = slices.Delete(c.documents, r.Attempts, len(c.documents))
		}
	}
	var sum uint64
	texts, empty, urls := 0, 0, map[string]int{}
	for row, err := range records.Rows(r.Corpus, r.Table) {
		if err != nil {
			return err
		}
		if errors.Is(row.Err, records.ErrEmptyText) {
			empty++
			continue
		}
		d, err := documentOf(row)
		if err != nil {
			return fmt.Errorf("%s: %w", row.Place, err)
		}
		d.rank, sum = hash(r.Seed, folded(d.text)), sum+hash(d.text, d.license, d.url)
		texts++
		urls[d.url]++
		if c.documents = append(c.documents, d); r.Attempts > 0 && len(c.documents)/2 > r.Attempts {
			settle()
		}
	}
	if settle(); texts == 0 {
		return fmt.Errorf("%s holds no texts", r.Corpus)
	}
	if empty > 0 {
		fmt.Fprintf(r.Progress, "note: passed over %d empty texts in %s\n", empty, r.Corpus)
	}
	for url, count := range urls {
		if count > texts/2 {
			c.collection = url
		}
	}
	c.fingerprint = fmt.Sprintf("%d texts, %x", texts, sum)
	r.corpus, r.Attempts = c, cmp.Or(r.Attempts, len(c.documents))
	return nil
}

func documentOf(row records.Row) (document, error) {
	if row.Err != nil {
		return document{}, row.Err
	}
	text, err := row.Text.Context()
	if err != nil {
		return document{}, err
	}
	note := func(column string) string {
		if cell, _ := row.Cell(column); !cell.JSON || cell.Text != "null" {
			return cell.Text
		}
		return ""
	}
	return document{text: text.String(), license: cmp.Or(note("license"), note("licence")), url: note("url")}, nil
}

// document gives the attempt's text, and settles its split. The seed has no part in that, so every run on a corpus
// holds out the same documents.
func (a *attempt) document() (document, error) {
	d := a.corpus.documents[a.index%len(a.corpus.documents)]
	source := d.url
	if source == "" || source == a.corpus.collection {
		source = folded(d.text)
	}
	switch percentile := hash(source) % 100; {
	case percentile < 2:
		a.outcome.Split = test
	case percentile < 4:
		a.outcome.Split = validation
	default:
		a.outcome.Split = train
	}
	return d, a.guardAgainst(d.text)
}

// passage gives the attempt's document, and all of its text or else a part of at most so many characters.
func (a *attempt) passage(most int) (document, string, error) {
	d, err := a.document()
	text := excerpt(d.text, most, a.random)
	a.outcome.Traits["whole_document"] = strconv.FormatBool(text == d.text)
	for _, length := range slices.Backward(passageLengths) {
		if utf8.RuneCountInString(text) <= length {
			a.outcome.Traits["characters_up_to"] = strconv.Itoa(length)
		}
	}
	return d, text, err
}

// breaks are where a passage may start and end, the best first.
var breaks = []string{"\n\n", "\n", ". ", "。", " "}

func excerpt(text string, most int, random *rand.Rand) string {
	characters := []rune(text)
	if len(characters) <= most {
		return text
	}
	// Starts that would fall outside move to the ends, where documents keep their dates, names and totals.
	start := min(max(0, random.IntN(len(characters))-most/2), len(characters)-most)
	window := string(characters[start : start+most])
	from, to, slack := 0, len(window), len(window)/3
	for _, mark := range slices.Backward(breaks) {
		if at := strings.Index(window[:slack], mark); at >= 0 && start > 0 {
			from = at + len(mark)
		}
		if at := strings.LastIndex(window, mark); at >= len(window)-slack && start+most < len(characters) {
			to = at + len(mark)
		}
	}
	return strings.TrimSpace(window[from:to])
}
