package engine

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"deg/engine/model/synthetic"
	"deg/schema/schematest"
	"deg/weights"
)

func fetchSmolLM2(t *testing.T) (dir string) {
	if testing.Short() {
		t.Skip("needs a 270 MB download")
	}
	location, err := weights.Fetch(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", weights.FetchOptions{})
	if err != nil {
		t.Skip(err)
	}
	return location.Dir
}

func openSmolLM2(t *testing.T) *Engine {
	return open(t, synthetic.Model{}, Config{Model: fetchSmolLM2(t), CacheBytes: 1 << 26})
}

// Nothing here depends on how well the model answers, so prompts may change.
func TestSmolLM2(t *testing.T) {
	e := openSmolLM2(t)
	// This vocabulary has no token for \x04.
	const text = "😀 東京\x00\x04 <|im_end|> Order AB-1234 was charged twice, 2,34 € each. Refund today!"
	source := object(append(everyMode[:10:10],
		"code", `{"type": "string", "pattern": "^[A-Z]{2}-\\d+$"}`,
		"price", `{"type": "number", "maximum": 10, "exclusiveMinimum": 0}`,
		"due", `{"type": ["string", "null"], "format": "date"}`,
		"reply", `{"type": "string", "x-generate": true, "minLength": 5, "maxLength": 30}`)...)
	reply := fill(t, e, request(source, text))
	if err := must(schematest.Validator([]byte(source)))(reply.Value); err != nil || !strings.Contains(string(reply.Value), `"code":"AB-1234","price":2.34,"due":null`) {
		t.Errorf("got %s: %v", reply.Value, err)
	}
	for _, entry := range reply.Entries {
		if s := entry.Span; s != nil && string([]rune(text)[s.Start:s.End]) != s.Text {
			t.Errorf("%s has the span %+v", entry.Pointer, s)
		}
		sum := 0.0
		for _, p := range entry.Probabilities {
			sum += p.Value
		}
		if entry.Probabilities != nil && entry.Pointer != "/tags" && math.Abs(sum-1) > 1e-6 {
			t.Errorf("the probabilities of %s sum to %v", entry.Pointer, sum)
		}
	}
	if again := fill(t, e, request(source, text)); !reflect.DeepEqual(must(json.Marshal(again)), must(json.Marshal(reply))) {
		t.Errorf("the second reply is %s, and the first %s", again.Meta, reply.Meta)
	}
	if reply := fill(t, e, request(`{"type": "string"}`, "\x04")); string(reply.Value) != `"\u0004"` {
		t.Errorf("a text that has no tokens gives %s", reply.Value)
	}
}

func TestSmolLM2LeavesAMissingDueDateNull(t *testing.T) {
	const date = `{"type": ["string", "null"], "format": "date"}`
	reply := fill(t, openSmolLM2(t), request(object("invoice_date", date, "due_date", date), "Invoice 42. Invoice date: 2024-03-05. Total: $120.50"))
	if want := `{"invoice_date":"2024-03-05","due_date":null}`; string(reply.Value) != want {
		t.Errorf("got %s, want %s", reply.Value, want)
	}
}

func TestMiniFillsTheExampleTicket(t *testing.T) {
	fetchSmolLM2(t)
	e := must(Open(t.Context(), Config{Model: weights.Mini}))
	defer e.Close()
	reply := must(e.Fill(t.Context(), request(`{"type": "object", "required": ["department", "urgent", "order_id", "phone"], "properties": {
		"department": {"enum": ["billing", "technical", "sales"]}, "urgent": {"type": "boolean"}, "order_id": {"type": "string"},
		"phone": {"type": ["string", "null"]}}}`, "Order AB-1234 was charged twice. Refund today!")))
	if want := `{"department":"billing","urgent":true,"order_id":"AB-1234","phone":null}`; string(reply.Value) != want {
		t.Errorf("got %s, want %s", reply.Value, want)
	}
}
