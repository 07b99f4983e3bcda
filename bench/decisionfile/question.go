package decisionfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"deg/bench/target"
	"deg/schema"
)

// DefaultFloor applies where a question sets none.
const DefaultFloor = 0.6

// Question is a header's question, in the SDK's shape.
type Question struct {
	Kind         string
	Instructions any
	Floor        *float64

	Options target.Members // choice
	Floors  map[string]float64

	Question, Yes, No any // yesno

	Levels []json.RawMessage // score
}

// outcomes gives each answer's key among the probabilities, and its value.
func (q *Question) outcomes() (keys []string, values []any) {
	switch q.Kind {
	case "yesno":
		return []string{"false", "true"}, []any{false, true}
	case "choice":
		for _, option := range q.Options {
			keys, values = append(keys, option.Key), append(values, option.Key)
		}
	case "score":
		for i := range q.Levels {
			keys, values = append(keys, strconv.Itoa(i)), append(values, float64(i))
		}
	}
	return keys, values
}

func (q *Question) check() error {
	keys, _ := q.outcomes()
	if len(keys) == 0 {
		return errors.New(`the question needs a "kind": "choice" with "options", "yesno", or "score" with "levels"`)
	}
	if q.Floor != nil && (*q.Floor < 0 || *q.Floor > 1) {
		return errors.New(`"floor" must be from 0 to 1`)
	}
	for option, floor := range q.Floors {
		if q.Kind != "choice" || !slices.Contains(keys, option) || floor < 0 || floor > 1 {
			return fmt.Errorf(`"floors" must give options of a choice a number from 0 to 1, and gives %q %v`, option, floor)
		}
	}
	return nil
}

func (q *Question) systemOne() target.Question {
	switch q.Kind {
	case "choice":
		return target.Question{Type: "choice", Instructions: q.Instructions, Criteria: q.Options}
	case "score":
		return target.Question{Type: "score", Instructions: q.Instructions, Criteria: q.Levels}
	}
	asked := target.Question{Type: "noul", Instructions: q.Question}
	if q.Yes != nil || q.No != nil {
		asked.Criteria = map[string]any{"true": q.Yes, "false": q.No}
	}
	return asked
}

// probabilities is nil for an answer that is missing or malformed.
func (q *Question) probabilities(answer json.RawMessage) []float64 {
	const tolerance = 0.05 // some servers round each to two decimals
	keys, _ := q.outcomes()
	var named struct{ Choice *string }
	if json.Unmarshal(answer, &named) != nil || named.Choice != nil && !slices.Contains(keys, *named.Choice) {
		return nil
	}
	return target.Distribution(answer, q.systemOne().Type, keys, tolerance)
}

func (q *Question) floor() float64 { return *cmp.Or(q.Floor, new(DefaultFloor)) }

// resolve applies the floors as the server does. The value is nil where the answer abstains.
func (q *Question) resolve(probabilities []float64) (value any, probability float64) {
	keys, values := q.outcomes()
	floors := make([]float64, len(keys))
	for i, key := range keys {
		own, set := q.Floors[key]
		if floors[i] = q.floor(); set {
			floors[i] = own
		}
	}
	picked, ok := schema.ClearFloors(probabilities, floors)
	if !ok {
		return nil, 0
	}
	return values[picked], probabilities[picked]
}
