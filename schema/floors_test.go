package schema_test

import (
	"encoding/json"
	"os"
	"testing"

	"deg/schema"
)

// The TypeScript SDK is held to the same vectors.
func TestClearFloors(t *testing.T) {
	data, err := os.ReadFile("testdata/floors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Name                  string
		Probabilities, Floors []float64
		Pick                  *int
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		if pick, ok := schema.ClearFloors(v.Probabilities, v.Floors); ok != (v.Pick != nil) || ok && pick != *v.Pick {
			t.Errorf("%s: got %d, %v", v.Name, pick, ok)
		}
	}
}
