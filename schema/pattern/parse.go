package pattern

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type operator uint8

const (
	opSet operator = iota
	opSequence
	opEither
	opRepeat
	opStart
	opEnd
	opBoundary
	opAhead
	opBehind
)

// node is a piece of a parsed pattern.
type node struct {
	op       operator
	set      set
	parts    []*node
	min, max int  // opRepeat
	negated  bool // opBoundary, opAhead and opBehind
}

const (
	endless    = math.MaxInt32
	maxSource  = 8192
	maxNesting = 64
	maxRanges  = 1 << 15 // over all sets, since one \p{L} brings hundreds
)

// parser reads ECMAScript's syntax in Unicode mode, and also the looser escapes and braces of its legacy mode.
// After the first error it has no input left, so callers need not check at each step.
type parser struct {
	pattern  *Pattern
	source   string
	rest     string
	depth    int
	ranges   int
	inBehind bool
	err      error
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		at := utf8.RuneCountInString(p.source[:len(p.source)-len(p.rest)])
		p.err = fmt.Errorf("at character %d: %s", at, fmt.Sprintf(format, args...))
	}
	p.rest = ""
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) takeMatch(expression *regexp.Regexp) []string {
	groups := expression.FindStringSubmatch(p.rest)
	if groups != nil {
		p.rest = p.rest[len(groups[0]):]
	}
	return groups
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.fail("the pattern ends too soon")
	}
	p.rest = p.rest[size:]
	return r
}

func (p *parser) either() *node {
	n := &node{op: opEither, parts: []*node{p.sequence()}}
	for p.take("|") {
		n.parts = append(n.parts, p.sequence())
	}
	if len(n.parts) == 1 {
		return n.parts[0]
	}
	return n
}

func (p *parser) sequence() *node {
	n := &node{op: opSequence}
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		n.parts = append(n.parts, p.repeated(p.atom()))
	}
	if len(n.parts) == 1 {
		return n.parts[0]
	}
	return n
}

var (
	countSyntax    = regexp.MustCompile(`^\{(\d+)(,?)(\d*)\}`)
	nameSyntax     = regexp.MustCompile(`^\?P?<[\pL_$][\pL\d_$]*>`)
	propertySyntax = regexp.MustCompile(`^\{([\w=]+)\}`)
	byteSyntax     = regexp.MustCompile(`^([[:xdigit:]]{2})`)
	unicodeSyntax  = regexp.MustCompile(`^(?:([[:xdigit:]]{4})|\{(10[[:xdigit:]]{4}|0?[[:xdigit:]]{1,5})\})`)
	lowHalfSyntax  = regexp.MustCompile(`^\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	controlSyntax  = regexp.MustCompile(`^[a-zA-Z]`)
)

func (p *parser) repeated(atom *node) *node {
	n := node{op: opRepeat, max: endless}
	switch {
	case p.take("*"):
	case p.take("+"):
		n.min = 1
	case p.take("?"):
		n.max = 1
	case strings.HasPrefix(p.rest, "{") && countSyntax.MatchString(p.rest):
		count := p.takeMatch(countSyntax)
		n.min = atMostEndless(count[1])
		if count[2] == "" {
			n.max = n.min
		} else if count[3] != "" {
			n.max = atMostEndless(count[3])
		}
		if n.max < n.min {
			p.fail("the counts in %s are out of order", count[0])
		}
	default:
		return atom
	}
	p.take("?") // laziness changes which match is found, not whether there is one
	n.parts = []*node{atom}
	return new(n)
}

func atMostEndless(decimal string) int {
	count, _ := strconv.ParseInt(decimal, 10, 32) // saturates
	return int(count)
}

func (p *parser) atom() *node {
	switch {
	case p.take("^"):
		return &node{op: opStart}
	case p.take("$"):
		return &node{op: opEnd}
	case p.take(`\b`):
		return p.boundary(false)
	case p.take(`\B`):
		return p.boundary(true)
	case p.take("("):
		return p.group()
	case p.take("["):
		return p.leaf(p.class())
	case p.take("."):
		return p.leaf(lineBreaks.complement())
	case strings.ContainsRune("*+?", rune(p.rest[0])), p.rest[0] == '{' && countSyntax.MatchString(p.rest):
		p.fail("there is nothing to repeat")
	}
	return p.leaf(p.character())
}

func (p *parser) leaf(s set) *node {
	p.countRanges(s)
	p.pattern.sets = append(p.pattern.sets, s)
	return &node{op: opSet, set: s}
}

func (p *parser) countRanges(s set) set {
	if p.ranges += len(s); p.ranges > maxRanges {
		p.fail("it has too many character ranges; use fewer Unicode classes")
	}
	return s
}

func (p *parser) boundary(negated bool) *node {
	p.leaf(wordChars)
	p.pattern.hasBoundary = true
	return &node{op: opBoundary, negated: negated}
}

func (p *parser) group() *node {
	var look *node
	switch {
	case p.take("?="):
		look = &node{op: opAhead}
	case p.take("?!"):
		look = &node{op: opAhead, negated: true}
	case p.take("?<="):
		look = &node{op: opBehind}
	case p.take("?<!"):
		look = &node{op: opBehind, negated: true}
	case p.take("?:"), p.takeMatch(nameSyntax) != nil:
	case p.take("?"):
		p.fail("inline flags and this kind of group are not supported; write [aA] for either case")
	}
	if p.depth++; p.depth > maxNesting {
		p.fail("groups are nested more than %d deep", maxNesting)
	}
	wasBehind := p.inBehind
	if look != nil && wasBehind {
		p.fail("lookaround inside lookbehind is not supported; move it outside")
	}
	p.inBehind = wasBehind || look != nil && look.op == opBehind
	body := p.either()
	p.inBehind = wasBehind
	p.depth--
	if !p.take(")") {
		p.fail("a group is not closed")
	}
	if look == nil {
		return body
	}
	look.parts = []*node{body}
	if look.op == opBehind {
		p.pattern.behinds = append(p.pattern.behinds, body)
	}
	return look
}

func (p *parser) class() set {
	negated := p.take("^")
	var members set
	for !p.take("]") && p.err == nil {
		first := p.countRanges(p.character())
		if strings.HasPrefix(p.rest, "-]") || !p.take("-") {
			members = append(members, first...)
		} else if last := p.countRanges(p.character()); !isSingle(first) || !isSingle(last) {
			members = append(append(append(members, first...), last...), interval{'-', '-'})
		} else if first[0].low <= last[0].low {
			members = append(members, interval{first[0].low, last[0].low})
		} else {
			p.fail("a range is out of order")
		}
	}
	if negated {
		return members.normalised().complement()
	}
	return members.normalised()
}

func single(r rune) set   { return set{{r, r}} }
func isSingle(s set) bool { return len(s) == 1 && s[0].low == s[0].high }

var escapes = map[rune]set{
	'd': digits, 'D': digits.complement(), 'w': wordChars, 'W': wordChars.complement(), 's': spaces, 'S': spaces.complement(),
	't': single('\t'), 'n': single('\n'), 'v': single('\v'), 'f': single('\f'), 'r': single('\r'), 'b': single('\b'), '0': single(0),
}

// character reads a literal or an escape.
func (p *parser) character() set {
	if !p.take(`\`) {
		return single(p.next())
	}
	r := p.next()
	if r == '0' && p.rest != "" && digits.has(rune(p.rest[0])) {
		p.fail(`octal escapes are not supported; use \x`)
	}
	if s, known := escapes[r]; known {
		return s
	}
	switch {
	case r == 'k', digits.has(r):
		p.fail("backreferences are not supported; list the alternatives instead")
	case r == 'p', r == 'P':
		return p.property(r == 'P')
	case r == 'x':
		return single(p.hex(p.takeMatch(byteSyntax)))
	case r == 'u':
		code := p.hex(p.takeMatch(unicodeSyntax))
		if code >= 0xD800 && code < 0xDC00 && lowHalfSyntax.MatchString(p.rest) {
			code = utf16.DecodeRune(code, p.hex(p.takeMatch(lowHalfSyntax)))
		}
		return single(code)
	case r == 'c' && controlSyntax.MatchString(p.rest):
		return single(p.next() % 32)
	case r != '_' && wordChars.has(r):
		p.fail(`\%c is not an ECMAScript escape; use ^ and $ as anchors`, r)
	}
	return single(r)
}

func (p *parser) hex(groups []string) rune {
	if groups == nil {
		p.fail("an escape lacks its hexadecimal digits")
		return 0
	}
	code, _ := strconv.ParseInt(strings.Join(groups[1:], ""), 16, 32) // the syntax allows only valid code points
	return rune(code)
}

func (p *parser) property(negated bool) set {
	name := p.takeMatch(propertySyntax)
	if name == nil {
		p.fail(`\p needs a name in braces, as in \p{L}`)
		return nil
	}
	members, known := property(name[1])
	if !known {
		p.fail("the Unicode property %s is not supported; use a general category, a script or ranges", name[1])
	}
	if negated {
		return members.complement()
	}
	return members
}
