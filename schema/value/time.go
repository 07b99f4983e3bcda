package value

import (
	"fmt"
	"strings"
	"unicode"
)

// zones leaves out names with several meanings, such as CST, IST and BST.
var zones = map[string]string{
	"Z": "Z", "UTC": "Z", "GMT": "Z", "WET": "Z", "WEST": "+01:00", "CET": "+01:00", "CEST": "+02:00", "MEZ": "+01:00",
	"MESZ": "+02:00", "EET": "+02:00", "EEST": "+03:00", "MSK": "+03:00", "SGT": "+08:00", "HKT": "+08:00",
	"JST": "+09:00", "KST": "+09:00", "AEST": "+10:00", "AEDT": "+11:00", "NZST": "+12:00", "NZDT": "+13:00",
	"EST": "-05:00", "EDT": "-04:00", "CDT": "-05:00", "MST": "-07:00", "MDT": "-06:00", "PST": "-08:00", "PDT": "-07:00",
}

func scanTimes(text string) []Match {
	return scanWith(text, func(c cursor) (Match, bool) {
		if c.previous() == ':' && unicode.IsDigit(c.back().previous()) {
			return Match{}, false
		}
		return parseTime(c)
	})
}

type clock struct {
	hour, minute, second int
	fraction             string
}

func parseTime(c cursor) (Match, bool) {
	start := c
	at, found := eastAsianClock(&c)
	if !found {
		c = start
		at, found = westernClock(&c)
	}
	if !found || at.hour < 0 || at.hour > 23 || at.minute < 0 || at.minute > 59 || at.second < 0 || at.second > 60 {
		return Match{}, false
	}
	// A dash after a time is as likely to open a range, unless the time is written as machines write it.
	machineMade := strings.ContainsRune("Tt", start.previous()) || strings.Count(c.text[start.at:c.at], ":") == 2
	offset := takeOffset(&c, machineMade)
	value := fmt.Sprintf("%02d:%02d:%02d%s", at.hour, at.minute, at.second, at.fraction)
	if at.second == 60 && !validTime(value+offset) {
		return Match{}, false
	}
	return Match{
		Start: start.at, End: c.at, Readings: []Reading{{Value: value}}, Offset: offset, UnknownZone: offset == "" && namesZone(c),
	}, true
}

func namesZone(c cursor) bool {
	c.take(blanks)
	c.take("(")
	from := c.at
	word := c.word()
	return word == "local" || word != "at" && len(word) <= 4 && strings.HasSuffix(c.text[from:c.at], "T")
}

// sixtieths reads minutes or seconds.
func (c *cursor) sixtieths() int {
	if digits := c.digits(); len(digits) == 2 {
		return small(digits)
	}
	return -1
}

func (c *cursor) takeBeforeDigit(chars string) bool {
	return strings.ContainsRune(chars, c.peek()) && unicode.IsDigit(c.forward().peek()) && c.take(chars)
}

func westernClock(c *cursor) (at clock, found bool) {
	if c.takeWord("noon", "midday") {
		return clock{hour: 12}, true
	}
	if c.takeWord("midnight") {
		return clock{}, true
	}
	if at.hour = small(c.digits()); at.hour < 0 {
		return at, false
	}
	switch {
	case c.takeBeforeDigit(":："):
		at.minute, found = c.sixtieths(), true
		if c.takeBeforeDigit(":：") {
			if at.second = c.sixtieths(); c.takeBeforeDigit(".") {
				at.fraction = "." + c.digits()
			}
		}
	case c.takeBeforeDigit("h"):
		at.minute, found = c.sixtieths(), true
	case c.takeBeforeDigit("."): // a time only if "pm" or the like follows
		at.minute = c.sixtieths()
	}
	ahead := *c
	ahead.take(blanks)
	if ahead.takeWord("uhr") || at.hour == 12 && ahead.takeWord("noon") {
		*c = ahead
		return at, true
	}
	if afternoon, marked := takeMeridiem(&ahead); marked && (at.hour <= 12 || found && afternoon) {
		*c = ahead
		at.hour = onDial(at.hour, afternoon)
		return at, true
	}
	return at, found
}

func onDial(hour int, afternoon bool) int {
	switch {
	case hour == 12 && !afternoon:
		return 0
	case hour < 12 && afternoon:
		return hour + 12
	}
	return hour
}

func takeMeridiem(c *cursor) (afternoon, found bool) {
	word := c.word()
	if (word == "a" || word == "p") && c.take(".") && c.takeWord("m") {
		c.take(".")
		word += "m"
	}
	return word == "pm", word == "am" || word == "pm"
}

var afternoons = map[string]bool{"午前": false, "上午": false, "오전": false, "午後": true, "下午": true, "晚上": true, "오후": true}

func eastAsianClock(c *cursor) (at clock, found bool) {
	const prefixBytes = len("午前")
	afternoon, marked := afternoons[c.text[c.at:min(c.at+prefixBytes, len(c.text))]]
	if marked {
		c.at += prefixBytes
		c.take(blanks)
	}
	if western := *c; marked {
		if at, found = westernClock(&western); found {
			at.hour, *c = onDial(at.hour, afternoon), western
			return at, true
		}
	}
	// 時間, 时间 and 시간 count hours.
	if at.hour = small(c.hanDigits()); at.hour < 0 || !c.take("時时点點시") || c.take("間间간") {
		return at, false
	}
	part := func(units string) int {
		ahead := *c
		ahead.take(blanks)
		if count := small(ahead.hanDigits()); count >= 0 && ahead.take(units) {
			*c = ahead
			return count
		}
		return 0
	}
	if at.minute, at.second = part("分분"), part("秒초"); at.minute == 0 && c.take("半") {
		at.minute = 30
	}
	if marked {
		at.hour = onDial(at.hour, afternoon)
	}
	return at, true
}

func takeOffset(c *cursor, dashIsSign bool) string {
	ahead := *c
	spaced := ahead.take(blanks)
	opened := ahead.take("(")
	from := ahead.at
	word := ahead.word()
	offset := zones[c.text[from:ahead.at]]
	if word == "utc" || word == "gmt" || word == "z" && !spaced {
		offset = "Z"
	}
	if word == "" || offset == "Z" {
		if numeric := takeNumericOffset(&ahead, dashIsSign || word != "", word != "" || dashIsSign && !spaced); numeric != "" {
			offset = numeric
		}
	}
	if offset == "" || opened && !ahead.take(")") {
		return ""
	}
	*c = ahead
	return offset
}

func takeNumericOffset(c *cursor, dashIsSign, hoursSuffice bool) string {
	ahead, sign := *c, "+"
	if dashIsSign && ahead.take("-−") {
		sign = "-"
	} else if !ahead.take("+") {
		return ""
	}
	digits := ahead.digits()
	hours, minutes := small(digits), 0
	switch {
	case len(digits) == 4:
		hours, minutes = small(digits[:2]), small(digits[2:])
	case ahead.takeBeforeDigit(":"):
		minutes = ahead.sixtieths()
	case !hoursSuffice:
		return ""
	}
	if hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || ahead.takeBeforeDigit(":") {
		return ""
	}
	*c = ahead
	return fmt.Sprintf("%s%02d:%02d", sign, hours, minutes)
}

func scanDateTimes(text string) []Match { return scanWith(text, parseDateTime) }

func parseDateTime(c cursor) (Match, bool) {
	date, found := parseDate(c)
	var at Match
	if found {
		at, found = parseTime(afterJoint(cursor{c.text, date.End}))
	} else if at, found = parseTime(c); found {
		date, found = parseDate(afterJoint(cursor{c.text, at.End}))
	}
	if !found {
		return Match{}, false
	}
	both := date.mapped(func(day string) string { return day + "T" + at.Readings[0].Value })
	both.Start, both.End, both.Offset, both.UnknownZone = c.at, max(date.End, at.End), at.Offset, at.UnknownZone
	return both, true
}

var jointWords = strings.Fields(`t at on um à às a las alle om am the from time date
	monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun`)

// afterJoint moves past what stands between a date and its time.
func afterJoint(c cursor) cursor {
	const maxJoints = 5
	for range maxJoints {
		if c.gap(); !c.take(",-–@:の，") && !c.takeWord(jointWords...) {
			break
		}
	}
	return c
}
