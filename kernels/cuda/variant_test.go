//go:build cuda

package cuda

import "testing"

func TestChooseVariant(t *testing.T) {
	const record = `[{"variant": "wgmma", "capability": 90}, {"variant": "mma", "capability": 90}, {"variant": "mma", "capability": 80}]`
	for _, tc := range []struct {
		name, record string
		wanted       Variant
		capability   int
		chosen       Variant
		verified     bool
	}{
		{"nothing has passed", "[]", "", 90, MMA, false},
		{"the fastest that has passed", record, "", 90, WGMMA, true},
		{"another card's record does not count", record, "", 89, MMA, false},
		{"a setting overrides the record", record, WGMMAPDL, 90, WGMMAPDL, false},
		{"a setting that has passed", record, MMA, 90, MMA, true},
		{"a setting that the card cannot run", record, WGMMA, 80, "", false},
		{"wgmma ends with Hopper", record, WGMMA, 100, "", false},
		{"a misspelt setting", record, "wgma", 90, "", false},
	} {
		chosen, verified, err := chooseVariant(tc.wanted, tc.capability, []byte(tc.record))
		if chosen != tc.chosen || verified != tc.verified || (err != nil) != (tc.chosen == "") {
			t.Errorf("%s: got %q, verified %v, %v", tc.name, chosen, verified, err)
		}
	}
	if _, _, err := chooseVariant("", hopper, verifiedJSON); err != nil {
		t.Error(err)
	}
}
