//go:build cuda

package cuda

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Variant is a choice of matrix instruction and of launch method. One serves a whole device, since mma.sync and
// wgmma need not round alike.
type Variant string

// The variants. With pdl, for programmatic dependent launch, a kernel is scheduled while the one before still runs.
const (
	MMA      Variant = "mma"
	MMAPDL   Variant = "mma-pdl"
	WGMMA    Variant = "wgmma"
	WGMMAPDL Variant = "wgmma-pdl"
	// WGMMAAttentionPDL also uses wgmma for attention with heads of 256.
	WGMMAAttentionPDL Variant = "wgmma-attention-pdl"
)

// The environment variables that the engine takes Options from.
const (
	VariantSetting = "DEG_CUDA_VARIANT"
	TuneSetting    = "DEG_CUDA_TUNE"
)

// Compute capabilities, as major · 10 + minor.
const (
	ampere = 80
	hopper = 90
)

func (v Variant) wgmma() bool { return strings.HasPrefix(string(v), "wgmma") }
func (v Variant) pdl() bool   { return strings.HasSuffix(string(v), "-pdl") }

// attention names the source file and the kernel for a head size.
func (v Variant) attention(headSize int) (file, name string) {
	file = "attention"
	if v == WGMMAAttentionPDL && headSize == 256 {
		file = "attention_wgmma"
	}
	return file, fmt.Sprint(file, "_", headSize)
}

// Variants lists what a card of that compute capability can run, the most conservative first.
func Variants(capability int) []Variant {
	if capability == hopper {
		return []Variant{MMA, MMAPDL, WGMMA, WGMMAPDL, WGMMAAttentionPDL}
	}
	return []Variant{MMA}
}

// Verification records that a variant passed every check of bench/gpu on a real card.
type Verification struct {
	Variant    Variant `json:"variant"`
	Capability int     `json:"capability"`
	Card       string  `json:"card"`
	Date       string  `json:"date"`
}

// verifiedJSON lists Verifications, the fastest variant of each compute capability first.
//
//go:embed verified.json
var verifiedJSON []byte

// chooseVariant gives the wanted variant, or else the first that the record has for the capability, or else the most
// conservative. It also reports whether the record has its choice.
func chooseVariant(wanted Variant, capability int, recordJSON []byte) (chosen Variant, verified bool, err error) {
	var record []Verification
	if err := json.Unmarshal(recordJSON, &record); err != nil {
		return "", false, fmt.Errorf("verified.json: %w", err)
	}
	available := Variants(capability)
	if wanted != "" && !slices.Contains(available, wanted) {
		return "", false, fmt.Errorf("%s is %q, but this card runs only %v", VariantSetting, wanted, available)
	}
	for _, v := range record {
		if v.Capability == capability && slices.Contains(available, v.Variant) && (wanted == "" || wanted == v.Variant) {
			return v.Variant, true, nil
		}
	}
	if wanted == "" {
		return available[0], false, nil
	}
	return wanted, false, nil
}
