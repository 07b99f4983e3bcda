package value

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Month names in English, German, French, Spanish, Italian, Portuguese and Dutch.
var months = numbered(
	"january jan januar jänner janvier janv enero ene gennaio janeiro januari",
	"february feb februar février févr fevrier febrero febbraio fevereiro fev februari",
	"march mar märz mär mrz mars marzo março maart",
	"april apr avril avr abril abr aprile",
	"may mai mayo maggio maio mei",
	"june jun juni juin junio giugno junho",
	"july jul juli juillet juil julio luglio julho",
	"august aug août aout agosto augustus",
	"september sep sept septembre septiembre settembre setembro",
	"october oct oktober okt octobre octubre ottobre outubro",
	"november nov novembre noviembre novembro",
	"december dec dezember dez décembre déc decembre diciembre dic dicembre dezembro",
)

var ordinals = numbered(strings.Fields(`first second third fourth fifth sixth seventh eighth ninth tenth eleventh
	twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth`)...)

func numbered(spellings ...string) map[string]int {
	numbers := map[string]int{}
	for i, words := range spellings {
		for word := range strings.FieldsSeq(words) {
			numbers[word] = i + 1
		}
	}
	return numbers
}

func scanDates(text string) []Match { return scanWith(text, parseDate) }

func parseDate(c cursor) (Match, bool) {
	if unicode.IsSpace(c.peek()) {
		return Match{}, false
	}
	if match, found := dateInDigits(c); found {
		return match, true
	}
	for _, form := range []func(*cursor) (year, month, day int){dayMonthYear, monthDayYear, yearMonthDay, eastAsianDate} {
		end := c
		if date, real := calendarDate(form(&end)); real {
			return Match{Start: c.at, End: end.at, Readings: []Reading{{Value: date}}}, true
		}
	}
	return Match{}, false
}

// noYear makes calendarDate fail.
const noYear = -1

func calendarDate(year, month, day int) (string, bool) {
	if year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 ||
		time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day {
		return "", false
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day), true
}

// small returns the value of one or two digits, and -1 for anything else.
func small(digits string) int {
	if digits == "" || len(digits) > 2 {
		return -1
	}
	number, _ := strconv.Atoi(digits)
	return number
}

// fullYear reads two digits as POSIX does, from 1969 to 2068.
func fullYear(digits string) int {
	year, _ := strconv.Atoi(digits)
	switch {
	case len(digits) == 4:
		return year
	case len(digits) != 2:
		return noYear
	case year >= 69:
		return 1900 + year
	}
	return 2000 + year
}

const dateSeparators = "-/.–‐‑／．"

func dateInDigits(c cursor) (Match, bool) {
	start := c
	first := c.digits()
	separator := c.peek()
	if first == "" || !c.take(dateSeparators) {
		return Match{}, false
	}
	spaced := c.take(blanks)
	second := c.digits()
	if !c.take(string(separator)) || c.take(blanks) != spaced {
		return Match{}, false
	}
	third := c.digits()
	fourDigitYear := len(first) == 4 || len(third) == 4
	// A fourth part makes it a version, an address or an id, unless a dash joins two dates.
	longer := start.previous() == separator && unicode.IsDigit(start.back().previous()) || c.peek() == separator && unicode.IsDigit(c.forward().peek())
	if (longer || spaced) && !fourDigitYear || longer && separator == '.' {
		return Match{}, false
	}

	match := Match{Start: start.at, End: c.at}
	add := func(order, year, month, day string) {
		if date, real := calendarDate(fullYear(year), small(month), small(day)); real {
			match.Readings = append(match.Readings, Reading{date, order})
		}
	}
	add(DayFirst, third, second, first)
	add(MonthFirst, third, first, second)
	if len(match.Readings) == 1 && (fourDigitYear || separator != '.') {
		match.Shows = match.Readings[0].Under
	}
	add(YearFirst, first, second, third)
	return match, match.Readings != nil
}

// ReadDate is Read for dates. A two-digit year is taken to come first only on request, or where nothing else fits.
func (m Match) ReadDate(order string) []Reading {
	readings := m.Read(order)
	if last := len(readings) - 1; last > 0 && readings[last].Under == YearFirst {
		readings = readings[:last]
	}
	if len(readings) == 2 && readings[0].Value == readings[1].Value {
		return readings[:1]
	}
	return readings
}

// between moves past what separates the parts of a date that has a month's name.
func (c *cursor) between(fillers ...string) {
	c.take(".")
	c.gap()
	c.take(",-/")
	for c.gap(); c.takeWord(fillers...); c.gap() {
	}
}

func (c *cursor) day() int {
	if digits := c.digits(); digits != "" {
		_ = c.takeWord("st", "nd", "rd", "th", "er", "º") || c.take("°")
		return small(digits)
	}
	word := c.word()
	if tens := smallNumbers[word]; tens == 20 || tens == 30 {
		if word, *c = following(*c); ordinals[word] > 0 && ordinals[word] < 10 {
			return int(tens) + ordinals[word]
		}
		return 0
	}
	if word == "thirtieth" {
		return 30
	}
	return ordinals[word]
}

// year reads the year that ends a date. In "March 5, 10:30" and "5 May, 20 people" the digits are not one.
func (c *cursor) year(joined bool) int {
	marked := c.take("'’")
	digits := c.digits()
	if len(digits) == 2 && !marked {
		ahead := *c
		if ahead.take(":.,") && unicode.IsDigit(ahead.peek()) {
			return noYear
		}
		if ahead = *c; !joined && (ahead.take(blanks) && unicode.IsLower(ahead.peek()) && !ahead.takeWord("at") || isLetter(c.peek())) {
			return noYear
		}
		if _, isTime := parseTime(cursor{c.text, c.back().back().at}); isTime {
			return noYear
		}
	}
	return fullYear(digits)
}

func (c cursor) joined() bool { return !unicode.IsSpace(c.previous()) }

// withinNumber reports whether digits here end an amount or a time. A comma may part a table's cells instead.
func (c cursor) withinNumber() bool {
	return unicode.IsDigit(c.peek()) && strings.ContainsRune(".:", c.previous()) && unicode.IsDigit(c.back().previous())
}

func dayMonthYear(c *cursor) (year, month, day int) {
	if c.withinNumber() {
		return noYear, 0, 0
	}
	if day = c.day(); day <= 0 {
		return noYear, 0, 0
	}
	c.between("day", "of", "de")
	named := *c
	if month = months[c.word()]; month == 0 {
		return noYear, 0, 0
	}
	c.between("of", "de", "del", "in")
	year = c.year(c.joined())
	// In "room 3 Oct 12, 2028" the month begins a date of its own, whose day is no year.
	if !named.joined() {
		own := named
		if later, _, _ := monthDayYear(&own); 1900 <= later && later < 2100 && own.at >= c.at+len("2028") {
			return noYear, 0, 0
		}
	}
	return year, month, day
}

func monthDayYear(c *cursor) (year, month, day int) {
	if month = months[c.word()]; month == 0 {
		return noYear, 0, 0
	}
	c.between("the")
	day = c.day()
	// "March 5-10" is a range of days.
	dashed := strings.ContainsRune("-/", c.peek()) && c.back().joined() && c.back().back().joined()
	isRange := strings.ContainsRune("-/", c.peek()) && !dashed
	if c.between("of"); isRange {
		return noYear, 0, 0
	}
	return c.year(dashed), month, day
}

func yearMonthDay(c *cursor) (year, month, day int) {
	inside, digits := c.withinNumber(), c.digits()
	if inside || len(digits) != 4 {
		return noYear, 0, 0
	}
	c.take("-/. ")
	if month = months[c.word()]; month == 0 {
		return noYear, 0, 0
	}
	// In "2023 March 5, 2024" the day and month belong to the year after them.
	c.between()
	day = c.day()
	ahead := *c
	if ahead.between(); len(ahead.digits()) == 4 {
		return noYear, 0, 0
	}
	return fullYear(digits), month, day
}

// eras gives the year before each era's first.
var eras = map[string]int{"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}

func eastAsianDate(c *cursor) (year, month, day int) {
	const eraBytes = len("令和")
	base := eras[c.text[c.at:min(c.at+eraBytes, len(c.text))]]
	if base > 0 {
		c.at += eraBytes
	}
	digits := c.hanDigits()
	if base > 0 && c.take("元") {
		digits = "1"
	}
	if year = fullYear(digits); base > 0 && digits != "" && len(digits) < 4 {
		year, _ = strconv.Atoi(digits)
		year += base
	}
	if year == noYear || !c.unit("年년") {
		return noYear, 0, 0
	}
	c.gap()
	if month = small(c.hanDigits()); !c.unit("月월") {
		return noYear, 0, 0
	}
	c.gap()
	if day = small(c.hanDigits()); !c.unit("日일号號") {
		return noYear, 0, 0
	}
	return year, month, day
}

func (c *cursor) unit(chars string) bool {
	ahead := *c
	ahead.take(blanks)
	found := ahead.take(chars)
	if found {
		*c = ahead
	}
	return found
}

var hanNumerals = []rune("〇一二三四五六七八九")

// hanDigits reads up to four digits or Han numerals: 二〇二四, 三十一.
func (c *cursor) hanDigits() string {
	if digits := c.digits(); digits != "" || c.peek() < '〇' {
		return digits
	}
	digits := ""
	for ; len(digits) < 4; *c = c.forward() {
		switch r := c.peek(); {
		case r == '零':
			digits += "0"
		case r == '十':
			if digits == "" {
				digits = "1"
			}
			if !slices.Contains(hanNumerals, c.forward().peek()) {
				digits += "0"
			}
		case slices.Contains(hanNumerals, r):
			digits += strconv.Itoa(slices.Index(hanNumerals, r))
		default:
			return digits
		}
	}
	return digits
}
