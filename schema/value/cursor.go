package value

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// cursor reads a text from a position. Copying one saves the position.
type cursor struct {
	text string
	at   int
}

func (c cursor) peek() rune {
	r, _ := utf8.DecodeRuneInString(c.text[c.at:])
	return r
}

func (c cursor) previous() rune {
	r, _ := utf8.DecodeLastRuneInString(c.text[:c.at])
	return r
}

func (c cursor) forward() cursor {
	_, size := utf8.DecodeRuneInString(c.text[c.at:])
	return cursor{c.text, c.at + size}
}

func (c cursor) back() cursor {
	_, size := utf8.DecodeLastRuneInString(c.text[:c.at])
	return cursor{c.text, c.at - size}
}

// take moves past the next character if it is one of chars.
func (c *cursor) take(chars string) bool {
	found := strings.ContainsRune(chars, c.peek())
	if found {
		*c = c.forward()
	}
	return found
}

const blanks = " \t\u00a0\u2009\u202f\u3000"

// maxGap is the most white space between the parts of one value.
const maxGap = 4

// gap moves past the white space within a value, which may hold one line break.
func (c *cursor) gap() {
	for i := 0; i < maxGap && c.take(blanks); i++ {
	}
	c.take("\r")
	if c.take("\n") {
		for i := 0; i < maxGap && c.take(blanks); i++ {
		}
	}
}

// digits reads a run of digits in any script and returns it in ASCII.
func (c *cursor) digits() string {
	start, ascii := c.at, true
	for r := c.peek(); unicode.IsDigit(r); r = c.peek() {
		ascii = ascii && r < utf8.RuneSelf
		c.at += utf8.RuneLen(r)
	}
	if ascii {
		return c.text[start:c.at]
	}
	return strings.Map(asciiDigit, c.text[start:c.at])
}

// asciiDigit relies on Unicode laying out each script's digits as a run from zero to nine.
func asciiDigit(r rune) rune {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

// word reads a run of letters and returns it in lower case.
func (c *cursor) word() string {
	start := c.at
	for isLetter(c.peek()) {
		*c = c.forward()
	}
	return strings.ToLower(c.text[start:c.at])
}

// takeWord moves past the next word if it is one of words.
func (c *cursor) takeWord(words ...string) bool {
	ahead := *c
	next := ahead.word()
	for _, word := range words {
		if next == word {
			*c = ahead
			return true
		}
	}
	return false
}

// wordBefore returns the word that ends at most one blank before the cursor.
func (c cursor) wordBefore() string {
	if strings.ContainsRune(blanks, c.previous()) {
		c = c.back()
	}
	for isLetter(c.previous()) {
		c = c.back()
	}
	return c.word()
}

// Unspaced reports whether r is of a script in which a word can end at any character.
func Unspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai,
		unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func isLetter(r rune) bool       { return unicode.IsLetter(r) && !Unspaced(r) }
func isAlphanumeric(r rune) bool { return isLetter(r) || unicode.IsDigit(r) }

// scanTokens calls read at the start of each word, run of digits and other character. Where read moves the
// cursor, the scan goes on from there.
func scanTokens(text string, read func(c *cursor)) {
	for c := (cursor{text: text}); c.at < len(text); {
		ahead := c
		switch read(&ahead); {
		case ahead.at > c.at:
			c = ahead
		case unicode.IsDigit(c.peek()):
			c.digits()
		case isLetter(c.peek()):
			c.word()
		default:
			c = c.forward()
		}
	}
}

// scanWith collects what parse finds at each token.
func scanWith(text string, parse func(c cursor) (Match, bool)) []Match {
	var matches []Match
	scanTokens(text, func(c *cursor) {
		if match, found := parse(*c); found {
			matches = append(matches, match)
			c.at = match.End
		}
	})
	return matches
}
