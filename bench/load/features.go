package load

import (
	"fmt"
	"strings"
)

// Feature is one kind of field, to be asked of texts of any size.
type Feature struct {
	Name      string
	Questions []Question
}

// Features has each type of decision at several sizes, and each way of copying and writing. A score has ten levels at
// most, and yes or no grows in the number of its questions.
func Features() (all []Feature) {
	add := func(name string, questions ...Question) { all = append(all, Feature{name, questions}) }
	for _, count := range []int{2, 20, 77, 255} {
		var questions []Question
		for _, intent := range intents(count) {
			questions = append(questions, yesNo(strings.ReplaceAll(intent, " ", "_"), "Does the customer want to "+intent+"?"))
		}
		add(fmt.Sprint("choice-", count), among(Choice, "intent", "What does the customer want most?", intents(count)...))
		add(fmt.Sprint("labels-", count), among(Labels, "intents", "What does the customer want?", intents(count)...))
		add(fmt.Sprint("yes-no-", count), questions...)
	}
	moods := strings.Fields("delighted pleased content calm uneasy annoyed cross angry furious livid")
	add("score-2", among(Score, "anger", "How angry is the customer?", "calm", "angry"))
	add("score-10", among(Score, "anger", "How angry is the customer?", moods...))
	add("spans", extract("ticket_id", "string"), extract("customer", "string"), extract("courier", "string"))
	add("typed", extract("order_date", "date"), extract("total", "number"), extract("contact_email", "email"), extract("discount", "number"))
	add("array", lineItems)
	add("generation", Question{Name: "summary", Instructions: "Sum up the ticket.", Kind: Generate, MaxTokens: 64})
	return all
}

// Job asks the feature of tickets that have an order, and then about this many bytes of prose.
func (f Feature) Job(bytes int) Job {
	return func(seed uint64, index int) Request {
		w := newWriter(seed, index)
		text := w.fill("Ticket {id} from {name}, {topic}@example.com. Ordered on {date}:\n")
		for range min(20, 2+bytes/1000) {
			text += w.fill("{adjective} {product}, quantity {number}, EUR {amount}\n")
		}
		return Request{text + w.fill("Total: EUR {amount}\n\n") + w.text(complaints, bytes), f.Questions}
	}
}

// intents gives distinct options, which start alike as real ones do.
func intents(count int) (options []string) {
	for i := range count {
		topic := i / len(verbs)
		options = append(options, verbs[i%len(verbs)]+strings.Repeat(" old", topic/len(topics))+" "+topics[topic%len(topics)])
	}
	return options
}

// Labelled gives a ticket, and the team that its first sentence calls for.
func Labelled(seed uint64, index int) (r Request, answers map[string]any) {
	w, teams := newWriter(seed, index), []string{"shipping", "billing", "technical"} // follows complaints
	team := w.IntN(len(teams))
	text := w.fill(complaints[team]) + " " + w.text(facts, 300)
	return Request{text, []Question{among(Choice, "team", "Which team should handle this ticket?", teams...)}}, object{"team": teams[team]}
}
