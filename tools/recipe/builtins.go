package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// ledger keeps a document's way of writing values, and its sums in cents.
type ledger struct {
	currency, dateLayout            string
	printer                         *message.Printer
	quantity, price, subtotal, owed int
}

var (
	currencies = []string{"$#", "$#", "$#", "$#", "£#", "£#", "€#", "# EUR", "USD #", "# USD", "CHF #", "₹#", "A$#", "# dollars", "GBP #", "CAD #"}
	// A "~" stands for an ordinal's ending.
	dateLayouts = []string{"2006-01-02", "2006-01-02", "January 2, 2006", "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006",
		"02/01/2006", "01/02/2006", "1/2/2006", "02.01.2006", "02-Jan-2006", "2006/01/02", "January 2~, 2006", "2~ January 2006", "02-01-2006"}
)

func newLedger(d dice) ledger {
	l := ledger{currency: pick(d, currencies), dateLayout: pick(d, dateLayouts), printer: message.NewPrinter(language.English), quantity: 1}
	if d.chance(0.07) {
		l.currency, l.printer = "# €", message.NewPrinter(language.German)
	}
	return l
}

var builtins map[string]func(w *writer, argument string) string

// The table is filled here because its functions expand templates, which look it up.
func init() {
	builtins = map[string]func(*writer, string) string{
		"int":   func(w *writer, a string) string { return w.integer(w.between(bounds(a))) },
		"count": (*writer).count,
		"tenths": func(w *writer, a string) string {
			tenths := w.between(bounds(a))
			w.typed = float64(tenths) / 10
			return fmt.Sprintf("%.1f", w.typed)
		},
		"grouped": func(w *writer, a string) string {
			n := w.between(bounds(a))
			w.typed = n
			return message.NewPrinter(language.English).Sprintf("%d", n)
		},
		"over":  func(w *writer, a string) string { n := w.number(a); return w.integer(w.between(n+1+n/4, 3*n+2)) },
		"under": func(w *writer, a string) string { return w.integer(w.between(1, max(1, w.number(a)*3/4))) },
		"money": func(w *writer, _ string) string {
			if w.chance(0.3) {
				return w.inCurrency(w.integer(w.between(5, 999)))
			}
			return w.inCurrency(w.cents(w.between(100, pick(w.dice, []int{9999, 9999, 99999, 2999999}))))
		},
		"currency": func(w *writer, a string) string { return w.inCurrency(w.expand(a)) },
		"quantity": func(w *writer, _ string) string {
			w.quantity = w.between(1, pick(w.dice, []int{3, 6, 40}))
			return w.integer(w.quantity)
		},
		"price": func(w *writer, _ string) string {
			w.price = w.between(10, pick(w.dice, []int{300, 2000, 9000})) * 5
			w.subtotal += w.price * w.quantity
			w.owed += w.price * w.quantity
			return w.cents(w.price)
		},
		"amount":   func(w *writer, _ string) string { return w.cents(w.price * w.quantity) },
		"subtotal": func(w *writer, _ string) string { return w.cents(w.subtotal) },
		"charge":   func(w *writer, _ string) string { return w.adjust(1) },
		"rebate":   func(w *writer, _ string) string { return w.adjust(-1) },
		"total":    func(w *writer, _ string) string { return w.cents(w.owed) },
		"tendered": func(w *writer, _ string) string { return w.cents((w.owed/1000 + 1) * 1000) },
		"change":   func(w *writer, _ string) string { return w.cents(1000 - w.owed%1000) },
		"date":     (*writer).date,
		"mask":     (*writer).mask,
		"cap":      func(w *writer, a string) string { return capital(w.expand(a)) },
		"title":    func(w *writer, a string) string { return title(w.expand(a)) },
		"upper":    func(w *writer, a string) string { return strings.ToUpper(w.expand(a)) },
		"slug":     func(w *writer, a string) string { return notSlug.ReplaceAllString(strings.ToLower(w.expand(a)), "") },
		"quiet":    func(w *writer, a string) string { w.expand(a); return "" },
		"forget": func(w *writer, a string) string {
			for key := range strings.FieldsSeq(a) {
				delete(w.said, key)
			}
			return ""
		},
		"shuffle": func(w *writer, a string) string { return strings.Join(w.shuffled(a, capital), " ") },
		"lines":   func(w *writer, a string) string { return strings.Join(w.shuffled(a, plain), "\n") },
		"repeat":  func(w *writer, a string) string { return strings.Join(w.repeated(a), "") },
		"series":  (*writer).series,
		"record":  (*writer).record,
		"counted": (*writer).counted,
		"sloppy":  (*writer).sloppy,
	}
}

var notSlug = regexp.MustCompile(`[^a-z0-9]`)

func bounds(argument string) (low, high int) {
	if _, err := fmt.Sscan(argument, &low, &high); err != nil {
		panic("the grammar needs two bounds in " + argument)
	}
	return low, high
}

func (w *writer) number(key string) int {
	n, err := strconv.Atoi(w.said[key])
	if err != nil {
		panic("the grammar has not said a number as " + key)
	}
	return n
}

func (w *writer) integer(n int) string {
	w.typed = n
	return strconv.Itoa(n)
}

// count may spell a number up to twelve as a word.
func (w *writer) count(argument string) string {
	n := w.between(bounds(argument))
	if digits := w.integer(n); n > 12 || w.chance(0.45) {
		return digits
	}
	return w.rules["number_word"][n]
}

func (w *writer) cents(n int) string {
	w.typed = float64(n) / 100
	return w.printer.Sprintf("%.2f", w.typed)
}

func (w *writer) inCurrency(number string) string { return strings.Replace(w.currency, "#", number, 1) }

func (w *writer) adjust(sign int) string {
	part := w.subtotal * w.between(4, 21) / 100
	w.owed += sign * part
	return w.cents(part)
}

func (w *writer) date(string) string {
	day := w.between(1, 28)
	if !strings.Contains(w.dateLayout, "Jan") && !strings.HasPrefix(w.dateLayout, "2006") {
		day = w.between(13, 28) // or it could be the month
	}
	date := time.Date(w.between(2017, 2028), time.Month(w.between(1, 12)), day, 0, 0, 0, 0, time.UTC)
	w.typed = date.Format(time.DateOnly)
	ending := "th"
	if day/10 != 1 && day%10 >= 1 && day%10 <= 3 {
		ending = []string{"st", "nd", "rd"}[day%10-1]
	}
	return strings.Replace(date.Format(w.dateLayout), "~", ending, 1)
}

// mask fills "#" with a digit, "@" with a capital and "%" with a hexadecimal digit.
func (w *writer) mask(pattern string) string {
	alphabets := map[rune]string{'#': "0123456789", '@': "ABCDEFGHJKLMNPQRSTUVWXYZ", '%': "0123456789abcdef"}
	return strings.Map(func(r rune) rune {
		if alphabet := alphabets[r]; alphabet != "" {
			return rune(alphabet[w.IntN(len(alphabet))])
		}
		return r
	}, w.expand(pattern))
}

// shuffled expands all the parts in a random order, and leaves out those that come out empty.
func (w *writer) shuffled(argument string, style func(string) string) (texts []string) {
	parts := alternatives(argument)
	shuffle(w.dice, parts)
	for _, part := range parts {
		if text := strings.TrimSpace(w.expand(part)); text != "" {
			texts = append(texts, style(text))
		}
	}
	return texts
}

func (w *writer) repeated(argument string) (texts []string) {
	for range w.between(bounds(argument)) {
		texts = append(texts, w.expand(strings.SplitN(argument, " ", 3)[2]))
	}
	return texts
}

func (w *writer) series(argument string) string {
	texts := w.repeated(argument)
	last := len(texts) - 1
	if last == 0 {
		return texts[0]
	}
	return strings.Join(texts[:last], ", ") + w.expand("[ and | and | and |, and |, ]") + texts[last]
}

// counted settles a row's choice on an option not yet taken, and writes it to agree with the last number.
func (w *writer) counted(key string) string {
	var labels []string
	for _, o := range w.topics[key].options {
		labels = append(labels, o.key())
	}
	label := w.oneOf(labels)
	switch w.note(key, label); {
	case w.typed == 1:
		return label
	case sibilant.MatchString(label):
		return label + "es"
	}
	return label + "s"
}

var (
	sibilant = regexp.MustCompile(`(s|x|ch|sh)$`)
	longWord = regexp.MustCompile(` [a-z]{5,} `)
)

// sloppy now and then types in a hurry. It spares words with digits or capitals, which may be a field's gold.
func (w *writer) sloppy(template string) string {
	text := w.expand(template)
	if w.chance(0.75) {
		return text
	}
	text = strings.NewReplacer("n't", "nt", "I'm", "im", "t's", "ts", "Please ", "Pls ", " please", " plz", " I ", " i ", ", ", " ").Replace(text)
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if at := w.between(2, len(word)-3); w.chance(0.15) {
			return word[:at] + pick(w.dice, []string{"", word[at+1 : at+2]}) + word[at:at+1] + word[at+2:]
		}
		return word
	})
}

var literal = regexp.MustCompile(`^(true|false|null|(0|[1-9]\d{0,5})(\.\d+)?)$`)

// record lays out "key=value" parts as JSON, as a form or as a log line. "group.key" nests in JSON.
func (w *writer) record(argument string) string {
	layout, style := w.IntN(6), pick(w.dice, []func(string) string{snake, snake, camel})
	var state object
	var lines []string
	groups := map[string]*object{}
	for _, part := range w.shuffled(argument, plain) {
		key, text, _ := strings.Cut(part, "=")
		var value any = text
		if literal.MatchString(text) {
			value = json.RawMessage(text)
		}
		into := &state
		group, name, nested := strings.Cut(key, ".")
		if !nested {
			name = key
		} else if into = groups[group]; into == nil {
			into = &object{}
			groups[group] = into
			state.set(style(group), into)
		}
		into.set(style(name), value)
		if key = strings.Replace(key, ".", " ", 1); layout == 0 {
			lines = append(lines, style(key)+"="+text)
		} else {
			lines = append(lines, capital(key)+": "+text)
		}
	}
	switch layout {
	case 0:
		return strings.Join(lines, w.expand(`[, |\; |\n]`))
	case 1, 2:
		return strings.Join(lines, "\n")
	}
	return strings.ReplaceAll(string(encode(state, "\t")), "\t", hardSpace+hardSpace)
}
