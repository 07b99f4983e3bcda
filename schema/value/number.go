package value

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxDigits bounds a number's length, and so the cost of exact arithmetic on it.
const maxDigits = 400

// group is a run of digits and the separator before it: '.', ',', ' ', '\” for what can only group, or 0.
type group struct {
	separator  byte
	digits     string
	start, end int
}

func scanNumbers(text string) []Match {
	var matches []Match
	scanTokens(text, func(c *cursor) {
		if unicode.IsDigit(c.peek()) {
			matches = appendNumbers(matches, text, readGroups(c), " ,'.")
			if len(matches) > 0 {
				c.at = max(c.at, matches[len(matches)-1].End) // past an exponent
			}
		} else if match, found := numberInWords(*c); found {
			matches = append(matches, match)
			c.at = match.End
		}
	})
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
	return matches
}

func readGroups(c *cursor) []group {
	var groups []group
	for separator := byte(0); ; {
		start := c.at
		groups = append(groups, group{separator: separator, digits: c.digits(), start: start})
		groups[len(groups)-1].end = c.at
		switch c.peek() {
		case '.', '．', '٫':
			separator = '.'
		case ',':
			separator = ','
		case '\'', '’', '\u00a0', '\u2009', '\u202f', '٬':
			separator = '\''
		case ' ':
			separator = ' '
		default:
			return groups
		}
		after := c.forward()
		if ahead := after; ahead.digits() == "" || separator == ' ' && !spaceMayGroup(groups, after) {
			return groups
		}
		*c = after
	}
}

func spaceMayGroup(groups []group, after cursor) bool {
	last := groups[len(groups)-1]
	return len(after.digits()) == 3 && len(last.digits) <= 3 && (last.separator == 0 || last.separator == ' ')
}

// appendNumbers reads groups as one number, or else splits them at each of the separators in turn.
func appendNumbers(matches []Match, text string, groups []group, separators string) []Match {
	whole, parses := readNumber(groups)
	if parses {
		if len(separators) < len(",'.") {
			whole.Shows = "" // a piece of a list or a version proves nothing
		}
		matches = append(matches, withSurroundings(text, whole, len(groups) == 1)...)
		if !mayBeColumns(text, groups) {
			return matches
		}
	}
	if separators == "" {
		return matches
	}
	from := 0
	for i := 1; i <= len(groups); i++ {
		if i == len(groups) || groups[i].separator == separators[0] {
			matches = appendNumbers(matches, text, groups[from:i], separators[1:])
			from = i
		}
	}
	return matches
}

// mayBeColumns reports whether a number grouped by plain spaces could as well be cells of a table's row, as in
// "2 150.00", "2 150,00 300,00" and "120 340 560".
func mayBeColumns(text string, groups []group) bool {
	if len(groups) == 1 || groups[1].separator != ' ' ||
		slices.ContainsFunc(groups[1:], func(g group) bool { return g.separator == ' ' && g.digits[0] == '0' }) {
		return false
	}
	last := groups[len(groups)-1]
	before, after := cursor{text, groups[0].start}, cursor{text, last.end}
	return last.separator == '.' || last.separator == ' ' && len(groups[0].digits) == 3 ||
		before.previous() == ' ' && unicode.IsDigit(before.back().previous()) || after.take(blanks) && unicode.IsDigit(after.peek())
}

func readNumber(groups []group) (Match, bool) {
	match := Match{Start: groups[0].start, End: groups[len(groups)-1].end}
	if match.End-match.Start > maxDigits {
		return match, false
	}
	point, underPoint := readUnder(groups, '.')
	comma, underComma := readUnder(groups, ',')
	switch {
	case underPoint && underComma && point == comma:
		match.Readings = []Reading{{Value: point}}
	case underPoint && underComma:
		match.Readings = []Reading{{point, "."}, {comma, ","}}
	case underPoint:
		match.Readings, match.Shows = []Reading{{Value: point}}, "."
	case underComma:
		match.Readings, match.Shows = []Reading{{Value: comma}}, ","
	}
	if len(groups) == 4 && groups[3].separator == '.' && groups[1].separator == '.' {
		match.Shows = "" // as likely an IP address
	}
	return match, match.Readings != nil
}

// readUnder reads groups with the given decimal mark.
func readUnder(groups []group, mark byte) (string, bool) {
	fraction := ""
	if last := len(groups) - 1; last > 0 && groups[last].separator == mark {
		fraction, groups = "."+groups[last].digits, groups[:last]
	}
	if len(groups) == 1 {
		return withoutLeadingZeros(groups[0].digits) + fraction, true
	}
	// The last group has three digits. Those between have three, or two as in India.
	whole, between := groups[0].digits, len(groups[1].digits)
	if whole[0] == '0' || len(whole) > between || between < 2 || between > 3 || len(groups[len(groups)-1].digits) != 3 ||
		between == 2 && groups[1].separator != ',' {
		return "", false
	}
	for i, g := range groups[1:] {
		if g.separator == mark || g.separator != groups[1].separator || len(g.digits) != between && i < len(groups)-2 {
			return "", false
		}
		whole += g.digits
	}
	return whole + fraction, true
}

func withoutLeadingZeros(digits string) string {
	if digits = strings.TrimLeft(digits, "0"); digits == "" || digits[0] == '.' {
		return "0" + digits
	}
	return digits
}

const minusSigns = "-−–‒﹣－"

func isCurrency(r rune) bool { return unicode.Is(unicode.Sc, r) }

// withSurroundings widens a match over what belongs to the number: a leading point, exponent, currency sign,
// scale, minus sign and accountant's parentheses.
func withSurroundings(text string, match Match, bare bool) []Match {
	left, right := cursor{text, match.Start}, cursor{text, match.End}
	if before := left.back().previous(); bare && left.previous() == '.' && !isAlphanumeric(before) && !strings.ContainsRune(".)", before) {
		match.Readings = []Reading{{Value: "0." + (&cursor{text, match.Start}).digits()}}
		left, bare = left.back(), false
	}
	if match.Shows != "" && isLabel(left, right) {
		match.Shows = ""
	}
	negative := takeMinusBefore(&left)
	money := takeCurrencyBefore(&left)
	if len(match.Readings) > 1 && strings.Contains(text[match.Start:match.End], ",") && groupsByCommas(left, right) {
		match.Shows = "."
	}
	if cents := takeCents(&right, bare && !money); cents != "" {
		match = match.mapped(func(number string) string { return number + "." + cents })
	}
	negative = negative || money && takeMinusBefore(&left)

	if exponent := takeExponent(&right); exponent != "" {
		match = match.mapped(func(number string) string { return number + exponent })
	} else if places := takeScale(&right, money); places > 0 {
		match = match.mapped(func(number string) string { return shifted(number, places) })
	}
	if after := right.forward().peek(); !bare && right.peek() == '-' && (unicode.IsSpace(after) || right.at+1 == len(text)) {
		negative, right = true, right.forward()
	}
	match.Start, match.End = left.at, right.at
	if negative {
		return []Match{match.mapped(negated)}
	}
	return withParentheses(text, match, bare && !money)
}

// groupsByCommas reports a currency, at either cursor or just before the left one, whose writers never put three digits
// after a decimal comma. Brazil's R$ is apart.
func groupsByCommas(left, right cursor) bool {
	if strings.ContainsRune("$£¥￥₹₩", left.peek()) {
		return left.previous() != 'R'
	}
	if strings.ContainsRune(blanks, left.previous()) {
		left = left.back()
	}
	if left.previous() == '.' {
		left = left.back()
	}
	return left.wordBefore() == "rs" || right.take("円元원")
}

// takeCents reads the end of a price whose euro sign stands for the decimal mark, as in "12€50".
func takeCents(c *cursor, whole bool) string {
	ahead := *c
	if !whole || !ahead.take("€") {
		return ""
	}
	cents := ahead.digits()
	if next := ahead.peek(); len(cents) != 2 || isLetter(next) || isCurrency(next) ||
		strings.ContainsRune(".,", next) && unicode.IsDigit(ahead.forward().peek()) {
		return ""
	}
	*c = ahead
	return cents
}

var labelWords = strings.Fields(`v version release section sections sec chapter clause article paragraph figure fig table
	item items step steps page pages abschnitt kapitel punkt artikel sección chapitre`)

// isLabel reports a number whose mark is no decimal mark: "section 3.1", "10.30 Uhr", "May 5,2024".
func isLabel(left, right cursor) bool {
	word := left.wordBefore()
	right.take(blanks)
	return slices.Contains(labelWords, word) || months[word] > 0 || left.previous() == '§' || left.back().previous() == '§' ||
		right.takeWord("uhr", "am", "pm")
}

// withParentheses reads "(1,200.50)" as negative. A plain "(52)" gets both readings, each with its own span.
func withParentheses(text string, inner Match, plain bool) []Match {
	left, right := cursor{text, inner.Start}, cursor{text, inner.End}
	if unit := right; unit.take("%") {
		right = unit
	} else if unit.take(blanks); isCurrency(unit.peek()) {
		right = unit.forward()
	}
	if left.previous() != '(' || !right.take(")") {
		return []Match{inner}
	}
	left = left.back()
	word := left.wordBefore()
	_, restated := smallNumbers[word]
	if year, _ := strconv.Atoi(inner.Readings[0].Value); restated || scales[word] > 0 || slices.Contains(restatingWords, word) ||
		plain && year >= 1900 && year < 2100 {
		return []Match{inner}
	}
	plain = !takeCurrencyBefore(&left) && plain
	outer := inner.mapped(negated)
	outer.Start, outer.End = left.at, right.at
	if plain {
		return []Match{outer, inner}
	}
	return []Match{outer}
}

// restatingWords end an amount in words that parentheses then repeat: "ten dollars ($10.00)".
var restatingWords = []string{"hundred", "dollar", "dollars", "euro", "euros", "pounds", "cents", "percent"}

func takeMinusBefore(c *cursor) bool {
	if !strings.ContainsRune(minusSigns, c.previous()) {
		if word := c.wordBefore(); word == "minus" || word == "negative" {
			c.at = len(strings.TrimRightFunc(strings.TrimRight(c.text[:c.at], blanks), isLetter))
			return true
		}
		return false
	}
	// After anything else, a dash joins an id or a range.
	before := c.back()
	if r := before.previous(); isAlphanumeric(r) || strings.ContainsRune(minusSigns+"%)", r) ||
		isCurrency(r) && unicode.IsDigit(before.back().previous()) {
		return false
	}
	*c = before
	return true
}

func takeCurrencyBefore(c *cursor) bool {
	sign := *c
	if strings.ContainsRune(blanks, sign.previous()) {
		sign = sign.back()
	}
	if !isCurrency(sign.previous()) {
		return false
	}
	sign = sign.back()
	// In "5 € 7" the sign belongs to the number before it.
	if owner := sign; sign.forward().at < c.at {
		if strings.ContainsRune(blanks, owner.previous()) {
			owner = owner.back()
		}
		if unicode.IsDigit(owner.previous()) {
			return false
		}
	}
	*c = sign
	return true
}

func takeExponent(c *cursor) string {
	ahead, sign := *c, ""
	if !ahead.take("eE") {
		return ""
	}
	if ahead.take(minusSigns) {
		sign = "-"
	} else {
		ahead.take("+")
	}
	digits := ahead.digits()
	if digits == "" || len(digits) > 2 || isLetter(ahead.peek()) {
		return ""
	}
	*c = ahead
	return "e" + sign + digits
}

// moneyScales count only after a currency sign, since "5m" may be metres.
var moneyScales = map[string]int{"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9}

// takeScale reads a word such as "million" and returns its number of zeros.
func takeScale(c *cursor, money bool) int {
	ahead := *c
	spaced := ahead.take(blanks)
	word := ahead.word()
	places := scales[word]
	if places == 0 && money && (!spaced || word == "bn") {
		places = moneyScales[word]
	}
	if places > 0 {
		*c = ahead
	}
	return places
}

// shifted multiplies a decimal by a power of ten.
func shifted(number string, places int) string {
	whole, fraction, _ := strings.Cut(number, ".")
	fraction += strings.Repeat("0", max(places-len(fraction), 0))
	return withoutLeadingZeros(strings.TrimSuffix(whole+fraction[:places]+"."+fraction[places:], "."))
}

func negated(number string) string {
	if strings.Trim(number, "0.") == "" {
		return number
	}
	return "-" + number
}

func (m Match) mapped(change func(string) string) Match {
	m.Readings = slices.Clone(m.Readings)
	for i := range m.Readings {
		m.Readings[i].Value = change(m.Readings[i].Value)
	}
	return m
}
