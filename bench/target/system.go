package target

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"deg/bench/load"
	"deg/engine/records"
	"deg/schema"
)

// System fills a record's schema from its text. It never sees the labels.
type System func(ctx context.Context, text string, schema json.RawMessage) (Reply, error)

// Fill asks the system about a record.
func (s System) Fill(ctx context.Context, r records.Record) (Reply, error) {
	return s(ctx, r.Context, r.Schema)
}

// ErrUnsupported marks a schema that a system's API cannot express.
var ErrUnsupported = errors.New("the API cannot express this schema")

// Reply is a system's output.
type Reply struct {
	// Model is the name that the server gave, if any.
	Model string
	// Value need not be JSON.
	Value []byte
	// Entries has the Pointer, Confidence and Probabilities of the fields for which the system states them.
	Entries []schema.Entry
	Took    time.Duration
}

type object = map[string]any

// withModel leaves an empty name out, which servers of one model allow.
func withModel(request object, model string) object {
	if model != "" {
		request["model"] = model
	}
	return request
}

// Deg asks /v1/fill.
func Deg(s Server, model string, options schema.Options) System {
	return func(ctx context.Context, text string, source json.RawMessage) (Reply, error) {
		var body struct {
			Model string
			Value json.RawMessage
			Meta  map[string]struct {
				Confidence    *float64 `json:"answer_confidence"`
				Probabilities map[string]float64
			}
		}
		took, err := call(ctx, s, fillRoute, withModel(object{"context": text, "schema": source, "options": options}, model), &body)
		reply := Reply{Model: body.Model, Value: body.Value, Took: took}
		for pointer, meta := range body.Meta {
			if meta.Confidence != nil {
				entry := schema.Entry{Pointer: pointer, Confidence: *meta.Confidence}
				for key, p := range meta.Probabilities {
					entry.Probabilities = append(entry.Probabilities, schema.Probability{Key: key, Value: p})
				}
				reply.Entries = append(reply.Entries, entry)
			}
		}
		return reply, err
	}
}

// Chat asks an OpenAI-compatible server for constrained JSON: greedy, with the schema in the system prompt too.
func Chat(s Server, model string, maxTokens int) System {
	return func(ctx context.Context, text string, source json.RawMessage) (Reply, error) {
		var compact bytes.Buffer
		if err := json.Compact(&compact, source); err != nil {
			return Reply{}, err
		}
		return complete(ctx, s, withModel(load.ConstrainedChat(text, compact.Bytes(), maxTokens), model))
	}
}

func complete(ctx context.Context, s Server, request object) (Reply, error) {
	var body struct {
		Model   string
		Choices [1]struct{ Message struct{ Content string } }
	}
	took, err := call(ctx, s, load.ChatPath, request, &body)
	return Reply{Model: body.Model, Value: []byte(body.Choices[0].Message.Content), Took: took}, err
}
