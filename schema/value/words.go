package value

import (
	"math"
	"strconv"
	"strings"
)

var smallNumbers = map[string]int64{
	"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9,
	"ten": 10, "eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14, "fifteen": 15, "sixteen": 16,
	"seventeen": 17, "eighteen": 18, "nineteen": 19,
	"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90,
}

// scales gives each word's number of zeros.
var scales = map[string]int{"thousand": 3, "lakh": 5, "lakhs": 5, "million": 6, "crore": 7, "crores": 7, "billion": 9, "trillion": 12}

// numberInWords reads an English number such as "minus two hundred and five point three".
func numberInWords(c cursor) (Match, bool) {
	start := c.at
	if !isLetter(c.peek()) {
		return Match{}, false
	}
	negative := c.takeWord("minus", "negative")
	if negative {
		c.gap()
	}
	whole, found := wholeInWords(&c)
	if !found {
		return Match{}, false
	}
	number := strconv.FormatInt(whole, 10)
	if fraction := fractionInWords(&c); fraction != "" {
		number += "." + fraction
		if places := takeScale(&c, false); places > 0 {
			number = shifted(number, places)
		}
	}
	if negative {
		number = negated(number)
	}
	return Match{Start: start, End: c.at, Readings: []Reading{{Value: number}}}, true
}

// following returns the next word of a phrase and the cursor after it.
func following(c cursor) (string, cursor) {
	if !c.take("-") {
		c.gap()
	}
	word := c.word()
	return word, c
}

func wholeInWords(c *cursor) (total int64, found bool) {
	ahead := *c
	if ahead.takeWord("half") {
		article, after := following(ahead)
		if word, end := following(after); article == "a" && word == "dozen" {
			*c = end
			return 6, true
		}
	}
	for ceiling := math.MaxInt; ; {
		part, ok := hundredsInWords(&ahead)
		word, after := following(ahead)
		places := scales[word]
		switch {
		case !ok, places >= ceiling:
			return total, found
		case word == "dozen" && !found:
			*c = after
			return 12 * part, true
		case places == 0:
			*c = ahead
			return total + part, true
		}
		total, found, ceiling, *c = total+part*int64(math.Pow10(places)), true, places, after
		ahead = afterAnd(after)
	}
}

func afterAnd(c cursor) cursor {
	if c.gap(); c.takeWord("and") {
		c.gap()
	}
	return c
}

func hundredsInWords(c *cursor) (int64, bool) {
	count, found := tensInWords(c)
	if article := *c; !found && article.takeWord("a") {
		if word, _ := following(article); word == "hundred" || word == "dozen" || scales[word] > 0 {
			count, found, *c = 1, true, article
		}
	}
	if !found {
		return 0, false
	}
	word, after := following(*c)
	if word != "hundred" {
		return count, true
	}
	*c = after
	after = afterAnd(after)
	rest, found := tensInWords(&after)
	if next, _ := following(after); !found || next == "hundred" {
		return 100 * count, true
	}
	*c = after
	return 100*count + rest, true
}

func tensInWords(c *cursor) (int64, bool) {
	ahead := *c
	count, found := smallNumbers[ahead.word()]
	if !found {
		return 0, false
	}
	*c = ahead
	if word, after := following(ahead); count >= 20 && smallNumbers[word] > 0 && smallNumbers[word] < 10 {
		count, *c = count+smallNumbers[word], after
	}
	return count, true
}

func fractionInWords(c *cursor) string {
	word, ahead := following(*c)
	if word == "and" {
		article, after := following(ahead)
		if half, end := following(after); article == "a" && half == "half" {
			*c = end
			return "5"
		}
	}
	var fraction strings.Builder
	for isPoint := word == "point"; isPoint && fraction.Len() < maxDigits; *c = ahead {
		word, ahead = following(ahead)
		digit, found := smallNumbers[word]
		if !found || digit > 9 {
			break
		}
		fraction.WriteByte('0' + byte(digit))
	}
	return fraction.String()
}
