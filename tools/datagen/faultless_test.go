package datagen

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const invoice = "Invoice INV-2041 from Harbour Supplies,\ndated 5 March 2024. Rope: 3 at $12.50. Tar: 2 at $1,204.00. Pay soon!"

func invoices(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint(invoice, " Copy ", i))
	}
	return texts
}

func field(name, kind string, columns ...jsonObject) jsonObject {
	return jsonObject{"name": name, "question": "What is the " + name + "?", "type": kind, "pattern": "", "columns": columns}
}

var (
	askedLevel  = regexp.MustCompile(`merit level (\d)`)
	askedAnswer = regexp.MustCompile(`make its answer (yes|no)`)
)

// faultless does as it is asked. Its states say the answers, which is all that it goes by when it votes.
func faultless(c call) any {
	switch c.Task {
	case "case":
		return faultlessCase(c)
	case "vote":
		said := votes{}
		for letter, option := range c.Options {
			label, _, _ := strings.Cut(option, ":")
			if said[letter] = 0.2 / float64(len(c.Options)-1); strings.Contains(c.Text, c.Question+" "+label+".") || label == "pay" {
				said[letter] = 0.8
			}
		}
		return said
	case "schema":
		return jsonObject{
			"answerable": []any{
				field("number", "id"), field("seller", "text"), field("date", "date"),
				field("lines", "rows", field("item", "text"), field("price", "amount")),
			},
			"unanswerable": []any{field("buyer", "text"), field("due", "date")},
		}
	case "companions":
		return jsonObject{
			"decided": []any{jsonObject{"name": "action", "question": "What is wanted?", "options": []jsonObject{{"label": "pay"}, {"label": "ship"}}}},
			"copied":  []any{field("seller", "text")},
		}
	case "fill", "second fill":
		known := jsonObject{
			"number": "INV-2041", "seller": "Harbour Supplies", "date": "5 March 2024", "buyer": nil, "due": nil, "action": "pay",
			"lines": []jsonObject{{"item": "Rope", "price": "$12.50"}, {"item": "Tar", "price": "1,204.00"}},
		}
		for _, w := range writings {
			known[w.name] = "Harbour Supplies wants paying."
		}
		return known
	case "recheck":
		said := jsonObject{}
		for name := range c.Shape.Properties {
			said[name] = false
		}
		return said
	case "marks":
		return jsonObject{"faithful": 2, "responsive": 2}
	}
	return whole(http.StatusNotFound, "no such task")
}

func faultlessCase(c call) jsonObject {
	said := jsonObject{"question": "Which?", "check": "Is it late?", "negation": "Is it not late?", "reference": "Case", "rationale": "It says so."}
	answer := "right"
	if match := askedAnswer.FindStringSubmatch(c.System); match != nil {
		answer = match[1]
	} else if match := askedLevel.FindStringSubmatch(c.System); match != nil {
		answer, said["levels"] = match[1], strings.Fields("awful poor fair good fine")[:c.Shape.Properties["levels"].MinItems]
	}
	var wrong []jsonObject
	for i := range c.Shape.Properties["wrong"].MinItems {
		wrong = append(wrong, jsonObject{"label": fmt.Sprint("wrong ", i), "description": "Never."})
	}
	said["right"], said["wrong"] = jsonObject{"label": "right", "description": "Always."}, wrong
	late, notLate := "no", "yes"
	if strings.Contains(c.System, "check must be yes") {
		late, notLate = notLate, late
	}
	said["state"] = fmt.Sprintf("Case %d. Which? %s. Is it late? %s. Is it not late? %s.", c.Seed, answer, late, notLate)
	return said
}
