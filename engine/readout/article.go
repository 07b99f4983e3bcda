package readout

import (
	"regexp"
	"slices"
	"strings"

	"deg/schema"
)

// article matches "a" or "an" with up to two words after it, at the end of a text.
var article = regexp.MustCompile(`(?i)(?:^|\s)(an?)(?: [\pL-]+){0,2}? $`)

// articleBefore lets a row's count be the article before the row's subject, as in "a large coffee". A count is a
// required integer that may be 1 and may not be 0. Anywhere else an article says nothing of a number.
func (j *Job) articleBefore(f *schema.Field, v view, in scope) (schema.Span, bool) {
	if len(in.rows) == 0 || !f.Integer || f.MayBeAbsent() || !f.Admits("1") || f.Admits("0") {
		return schema.Span{}, false
	}
	const longest = 64
	text, from, to := j.text.String(), max(v.from, in.mention.Start-longest), in.mention.Start
	if first, _, ok := strings.Cut(in.subject, " "); ok && article.MatchString(first+" ") {
		to += len(first) + 1
	}
	match := article.FindStringSubmatchIndex(text[min(from, to):to])
	if match == nil || !isEdge(text, from+match[2]) || j.text.Limit(from+match[2]) < from+match[3] {
		return schema.Span{}, false
	}
	return schema.Span{Start: from + match[2], End: from + match[3], Value: "1"}, true
}

func (c *candidates) offerArticle(in scope, lead string) error {
	span, found := c.articleBefore(c.field, c.view, in)
	if !found {
		return nil
	}
	head, err := c.Tokenizer.Encode(lead + span.Value)
	c.all.among = append(c.all.among, &candidate{start{at: span.Start, head: head}, span.End, &span})
	slices.SortStableFunc(c.all.among, func(a, b *candidate) int { return a.at - b.at })
	return err
}
