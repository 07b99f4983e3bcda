package value

import (
	"regexp"
	"strings"
	"unicode"
)

const domainExpression = labelExpression + `(?:\.` + labelExpression + `)+`

// These find likely values, which are then checked strictly. An address keeps to the characters that people use,
// so that the quotes, bars and "to=" around it stay outside.
var (
	emailLike    = regexp.MustCompile(`(?:[\w~][\w%+'~!#$&*^-]*(?:\.+[\w%+'~!#$&*^-]+)*|"[ !#-\[\]-~]{0,62}")@(?:` + domainExpression + `|\[[\w:.]+\])`)
	uriLike      = regexp.MustCompile(`(?i)(?:[a-z][a-z0-9+]*://|(?:mailto|urn|tel|news|data|geo|sms|doi|magnet):)[^\s\pZ<>"\x60{}|\\^\p{Han}\x{3000}-\x{30ff}\x{ff00}-\x{ffef}“”’»]+`)
	uuidLike     = regexp.MustCompile(uuidExpression)
	hostnameLike = regexp.MustCompile(domainExpression + `|localhost`)
	ipv4Like     = regexp.MustCompile(`\d+(?:\.\d+){3,}`)
	ipv6Like     = regexp.MustCompile(`(?:[[:xdigit:]]*:){2,}[[:xdigit:]]*(?:\.\d+)*`)
	durationLike = regexp.MustCompile(`P[\dYMWDTHS]+`)
)

func scanEmails(text string) []Match    { return scanLike(text, emailLike, nil, validEmail) }
func scanURIs(text string) []Match      { return scanLike(text, uriLike, withoutSentence, validURI) }
func scanUUIDs(text string) []Match     { return scanLike(text, uuidLike, nil, validUUID) }
func scanIPv4(text string) []Match      { return scanLike(text, ipv4Like, nil, validIPv4) }
func scanDurations(text string) []Match { return scanLike(text, durationLike, nil, validDuration) }

func scanIPv6(text string) []Match {
	return scanLike(text, ipv6Like, nil, func(s string) bool { return s != "::" && validIPv6(s) })
}

func scanHostnames(text string) []Match {
	return scanLike(text, hostnameLike, nil, func(s string) bool {
		return validHostname(s) && unicode.IsLetter(rune(s[strings.LastIndexByte(s, '.')+1]))
	})
}

// scanLike skips a match that is part of a longer word, since copying it would give another value than was written.
func scanLike(text string, like *regexp.Regexp, trim func(string) string, valid func(string) bool) []Match {
	var matches []Match
	for _, at := range like.FindAllStringIndex(text, -1) {
		found := text[at[0]:at[1]]
		if trim != nil {
			found = trim(found)
		}
		left, right := cursor{text, at[0]}, cursor{text, at[0] + len(found)}
		if !isAlphanumeric(left.previous()) && !isAlphanumeric(right.peek()) && valid(found) {
			matches = append(matches, Match{Start: left.at, End: right.at, Readings: []Reading{{Value: found}}})
		}
	}
	return matches
}

// withoutSentence ends a URI before a bracket that it did not open and before trailing punctuation.
func withoutSentence(uri string) string {
	depth := 0
	if end := strings.IndexFunc(uri, func(r rune) bool {
		switch r {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		return depth < 0
	}); end >= 0 {
		uri = uri[:end]
	}
	return strings.TrimRight(uri, ".,;:!?'*…")
}
