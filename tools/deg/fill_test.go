package main

import (
	"strings"
	"testing"

	"deg/schema"
)

// Random weights cannot be steered to these answers, so they are tested apart from the binary.
func TestRemarks(t *testing.T) {
	for _, c := range []struct {
		entry schema.Entry
		want  string
	}{
		{schema.Entry{LikelyAbsent: true, Confidence: 0.123}, "likely absent from the text. It is required, so it has the best guess (confidence 0.12)"},
		{schema.Entry{NullReason: schema.NoValidSpan}, "has no value: no_matching_span"},
		{schema.Entry{NullReason: schema.AmbiguousDate, LikelyAbsent: true}, "has no value: ambiguous_date_order; give --date-order"},
		{schema.Entry{Dropped: 2, DroppedReason: schema.NoValidSpan}, "could not be filled: 2, the first for no_matching_span"},
		{schema.Entry{Capped: true}, "limit on items"},
		{schema.Entry{NullReason: schema.NotInText}, ""},
		{schema.Entry{FinishReason: "stop"}, ""},
	} {
		if got := remark(c.entry); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
