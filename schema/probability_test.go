package schema

import (
	"strconv"
	"testing"
)

func TestAppendProbabilityMatchesStrconv(t *testing.T) {
	for units := 0.0; units <= probabilityUnits; units++ {
		p := units / probabilityUnits
		if got, want := string(AppendProbability([]byte("0:"), p)), "0:"+strconv.FormatFloat(p, 'f', -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
