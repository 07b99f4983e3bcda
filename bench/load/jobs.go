package load

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Request is a text and what is asked of it, in no API's terms.
type Request struct {
	Text      string
	Questions []Question
}

// Question is one field or question.
type Question struct {
	Name, Instructions string
	Kind               Kind
	// Options are those of a Choice or Labels or a Score's levels, ValueType is an Extract's, and MaxTokens a Generate's.
	Options   []string
	ValueType string
	MaxTokens int
	// Row is the fields of a list of Rows.
	Row []Question
}

// Kind is a type of question.
type Kind string

// The kinds. Servers other than deg know the first three.
const (
	YesNo    Kind = "noul"
	Choice   Kind = "choice"
	Score    Kind = "score"
	Extract  Kind = "extract"
	Generate Kind = "generate"
	Rows     Kind = "rows"
	Labels   Kind = "labels"
)

// NeedsSchema reports whether the question APIs cannot ask this, and so leave it out.
func (q Question) NeedsSchema() bool { return q.Kind == Rows || q.Kind == Labels }

// Job gives the request with an index. Each seed and index has its own text.
type Job func(seed uint64, index int) Request

// Jobs has the five jobs, and variants of two. Token counts are SmolLM2's.
var Jobs = map[string]Job{
	"triage": triage, "triage-intents": triageIntents, "triage-id": triageID,
	"browser": browser, "rerank": rerank, "rerank-inline": rerankInline, "prune": prune, "invoice": invoice,
}

func newWriter(seed uint64, index int) writer {
	return writer{rand.New(rand.NewPCG(seed, uint64(index)))}
}

func yesNo(name, instructions string) Question {
	return Question{Name: name, Instructions: instructions, Kind: YesNo}
}

func among(kind Kind, name, instructions string, options ...string) Question {
	return Question{Name: name, Instructions: instructions, Kind: kind, Options: options}
}

func extract(name, valueType string) Question {
	return Question{Name: name, Instructions: "What is the " + strings.ReplaceAll(name, "_", " ") + "?", Kind: Extract, ValueType: valueType}
}

// triage is a ticket of about 250 tokens with five fixed questions.
func triage(seed uint64, index int) Request {
	w := newWriter(seed, index)
	return Request{w.fill("Ticket {id} from {name}: ") + w.text(complaints, 1000), []Question{
		among(Choice, "team", "Which team should handle this ticket?", "billing", "technical", "shipping", "sales"),
		among(Choice, "intent", "What does the customer want most?",
			"refund", "replacement", "repair", "delivery status", "quote", "account access", "cancellation", "information"),
		yesNo("urgent", "Does this need an answer today?"),
		yesNo("leaving", "Is the customer about to leave?"),
		among(Score, "anger", "How angry is the customer?", "calm", "annoyed", "angry", "furious"),
	}}
}

// triageIntents has 77 intents in place of 8.
func triageIntents(seed uint64, index int) Request {
	r := triage(seed, index)
	r.Questions[1].Options = intents(77)
	return r
}

func triageID(seed uint64, index int) Request {
	r := triage(seed, index)
	r.Questions = append(r.Questions, extract("ticket_id", "string"))
	return r
}

// browser is one step of an agent: a page of about 5,000 tokens, 40 elements that differ at each step, and at every
// fourth step a string to type.
func browser(seed uint64, index int) Request {
	w := newWriter(seed, index)
	page := w.fill("Session {hash}. Goal: {verb} the {topic} for the {adjective} {product} of {name}.\n\n")
	var elements []string
	for i := range 40 {
		elements = append(elements, fmt.Sprintf("[%d] %s", i, w.fill("{verb} {topic}")))
		page += fmt.Sprintf("%s <%s>\n%s\n", elements[i], w.pick([]string{"button", "link", "input"}), w.text(facts, 480))
	}
	r := Request{page, []Question{
		among(Choice, "operation", "What should the agent do next?", "click", "type", "select", "scroll", "go back", "finish"),
		among(Choice, "target", "Which element should the agent act on?", elements...),
	}}
	if index%4 == 3 {
		r.Questions = append(r.Questions, Question{Name: "typed", Instructions: "What should the agent type?", Kind: Generate, MaxTokens: 12})
	}
	return r
}

var relevance = []string{"irrelevant", "related", "partly answers", "answers"}

func search(seed uint64, index int) (query string, passages []string) {
	w := newWriter(seed, index)
	for range 50 {
		passages = append(passages, w.text(facts, 1100))
	}
	return w.fill("Search {hash}: how do I {verb} the {topic} of a {product} in {city}?"), passages
}

// rerank scores 50 passages in a text of about 14,000 tokens.
func rerank(seed uint64, index int) Request {
	query, passages := search(seed, index)
	r := Request{query, []Question{yesNo("any", "Does any passage answer the search?")}}
	for i, passage := range passages {
		r.Text += fmt.Sprintf("\n\nPassage %d: %s", i+1, passage)
		r.Questions = append(r.Questions, among(Score, fmt.Sprint("passage_", i+1), fmt.Sprintf("How well does passage %d answer the search?", i+1), relevance...))
	}
	return r
}

// rerankInline has the search as its text, and one passage in each question.
func rerankInline(seed uint64, index int) Request {
	query, passages := search(seed, index)
	r := Request{Text: query}
	for i, passage := range passages {
		r.Questions = append(r.Questions, among(Score, fmt.Sprint("passage_", i+1), "How well does this answer the search? "+passage, relevance...))
	}
	return r
}

// prune asks two questions of each of 20 tool calls in a history of about 25,000 tokens. Four requests in a row
// share a history, and ask about different calls.
func prune(seed uint64, index int) Request {
	const sharers, calls = 4, 20
	w := newWriter(seed, index/sharers)
	r := Request{Text: w.fill("Run {hash}. Task: {verb} the {topic} handling for the {product} service.\n")}
	for call := range sharers * calls {
		r.Text += fmt.Sprintf("\nCall %d: %s\n%s", call, w.fill("grep -rn {verb}_{topic} src"), w.text(code, 865))
		if call/calls == index%sharers {
			r.Questions = append(r.Questions,
				yesNo(fmt.Sprint("needed_", call), fmt.Sprintf("Is the output of call %d still needed?", call)),
				yesNo(fmt.Sprint("failed_", call), fmt.Sprintf("Does call %d show a failure?", call)))
		}
	}
	return r
}

var lineItems = Question{Name: "items", Instructions: "The line items", Kind: Rows, Row: []Question{extract("product", "string"), extract("quantity", "integer"), extract("price", "number")}}

// invoice is a document of 1,000 to 2,000 tokens with 18 fields, a third of them absent, and 5 to 30 line items.
func invoice(seed uint64, index int) Request {
	w := newWriter(seed, index)
	text := w.fill("Invoice {id}\nSupplier: {name} Trading, {city}\nCustomer: {name}\nIssued: {date}\nDue: {date}\nContact: {topic}@example.com\n\n")
	for range 5 + w.IntN(26) {
		text += w.fill("{adjective} {product}, quantity {number}, EUR {amount}\n")
	}
	text += w.fill("\nTax: EUR {amount}\nTotal: EUR {amount}\n\nTerms\n") + w.text(facts, 3600)
	if index%2 == 1 {
		text = strings.NewReplacer(".0", ",0", ".1", ",1", ".2", ",2", ".3", ",3", ".4", ",4", ".5", ",5", ".6", ",6", ".7", ",7", ".8", ",8", ".9", ",9").Replace(text)
	}
	return Request{text, []Question{
		extract("invoice_number", "string"), extract("supplier", "string"), extract("customer", "string"), extract("issue_date", "date"),
		extract("due_date", "date"), extract("contact_email", "email"), extract("tax", "number"), extract("total", "number"),
		extract("purchase_order", "string"), extract("bank_account", "string"), extract("vat_number", "string"),
		extract("discount", "number"), extract("web_site", "uri"), extract("payment_reference", "uuid"),
		among(Choice, "currency", "What is the currency?", "EUR", "USD", "GBP"),
		among(Choice, "document", "What kind of document is this?", "invoice", "credit note", "quote"),
		lineItems,
		{Name: "note", Instructions: "Sum up the invoice in a sentence.", Kind: Generate, MaxTokens: 48},
	}}
}
