package load

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// writer makes up texts. They have the lengths and the mix of words, numbers and ids of real ones, but no gold answers.
type writer struct{ *rand.Rand }

var (
	firstNames = strings.Fields("Amara Bo Carlos Dana Elif Farid Greta Hiro Ines Jonas Kavya Lena Mateo Noor Olga Priya Quinn Rafael Sana Tomas")
	lastNames  = strings.Fields("Abara Berg Costa Dubois Eriksen Fujita Garcia Haddad Ivanov Jensen Kowalski Lindqvist Mensah Novak Okafor Patel")
	products   = strings.Fields("router blender backpack monitor kettle keyboard lamp camera printer speaker tablet heater scooter drill tent charger")
	adjectives = strings.Fields("compact wireless steel portable refurbished premium spare outdoor folding digital quiet heavy")
	cities     = strings.Fields("Lisbon Osaka Denver Nairobi Krakow Lyon Toronto Pune Bergen Austin Leeds Cusco")
	months     = strings.Fields("January February March April May June July August September October November December")
	verbs      = strings.Fields("cancel change track return update verify renew download transfer unlock report")
	topics     = strings.Fields("order invoice card address password subscription delivery warranty account refund voucher receipt booking limit")

	complaints = []string{
		"I ordered the {adjective} {product} on {date} and it still has not arrived in {city}.",
		"My card was charged {amount} dollars twice for order {id}, and I would like one of the payments back.",
		"The {product} stops working after about {number} minutes, even though I followed every step of the manual.",
		"I spoke to {name} last week, who promised that somebody would call me about the {topic}, but nobody did.",
		"Could you tell me how to {verb} my {topic}? The help page only shows an error.",
		"We are thinking of buying {number} more for our office in {city}, so please send us a quote.",
		"Since the last update I cannot sign in, and the reset link tells me that my {topic} does not exist.",
		"The box was damaged when it came and the {adjective} {product} inside has a crack along one side.",
		"I need this sorted out before {date}, or I will have to take my business elsewhere.",
		"To be fair, the {product} that I bought from you in {month} has been excellent so far.",
		"The tracking page has shown the same status for {number} days and the courier does not answer the phone.",
	}
	facts = []string{
		"A {adjective} {product} should be cleaned every {number} days to keep its warranty valid.",
		"Customers in {city} can {verb} their {topic} online, and the change takes effect on the next working day.",
		"In a test published on {date}, {name} found that the {product} used {number} percent less power than older models.",
		"Prices start at {amount} dollars, although the {adjective} version usually costs more in {month}.",
		"The most common reason to {verb} a {topic} is a move to another country.",
		"Model {id} replaced the earlier {product} after reports of overheating in {city}.",
	}
	code = []string{
		"src/{topic}/{verb}_{product}.py:{number}: def {verb}_{topic}(client, {product}_id, retries={number}):\n",
		"commit {hash} {verb} the {topic} when the {product} is missing\n",
		"FAILED tests/test_{topic}.py::test_{verb}_{product} - AssertionError: expected {number}, got {number}\n",
		"    if {topic}.{product} is None: raise LookupError(\"no {product} for {id}\")\n",
	}
)

func (w writer) pick(from []string) string { return from[w.IntN(len(from))] }

func (w writer) word(kind string) string {
	switch kind {
	case "name":
		return w.pick(firstNames) + " " + w.pick(lastNames)
	case "id":
		return fmt.Sprintf("%c%c-%05d", 'A'+w.IntN(26), 'A'+w.IntN(26), w.IntN(100000))
	case "hash":
		return fmt.Sprintf("%08x", w.Uint32())
	case "number":
		return fmt.Sprint(2 + w.IntN(60))
	case "amount":
		return fmt.Sprintf("%d.%02d", 5+w.IntN(500), w.IntN(100))
	case "date":
		return fmt.Sprint(1+w.IntN(28), " ", w.pick(months), " 2026")
	}
	return w.pick(map[string][]string{
		"product": products, "adjective": adjectives, "city": cities, "month": months, "verb": verbs, "topic": topics,
	}[kind])
}

// fill replaces each {kind} of a template with a word of that kind.
func (w writer) fill(template string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(template, "{")
		if out.WriteString(before); !found {
			return out.String()
		}
		var kind string
		kind, template, _ = strings.Cut(rest, "}")
		out.WriteString(w.word(kind))
	}
}

// text joins sentences until it has about this many bytes.
func (w writer) text(templates []string, bytes int) string {
	var sentences []string
	for size := 0; size+40 < bytes; {
		sentences = append(sentences, w.fill(w.pick(templates)))
		size += len(sentences[len(sentences)-1]) + 1
	}
	return strings.Join(sentences, " ")
}
