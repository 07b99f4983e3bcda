package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"deg/schema/internal/jsontree"
	"deg/schema/value"
)

// Options is a request's options. The zero value holds the defaults.
type Options struct {
	// Temperature above 0 samples generated text, drawing from Seed.
	Temperature float64 `json:"temperature,omitempty"`
	Seed        int64   `json:"seed,omitempty"`
	// DateOrder is "DMY", "MDY" or "YMD".
	DateOrder string `json:"date_order,omitempty"`
	// DecimalMark is "." or ",".
	DecimalMark string `json:"decimal_mark,omitempty"`
	// DefaultOffset is the UTC offset of a time written without one: "Z" or "+02:00".
	DefaultOffset string `json:"default_offset,omitempty"`
	// OffsetUnit is what the spans of a reply count.
	OffsetUnit    Unit    `json:"offset_unit,omitempty"`
	MinConfidence *Floors `json:"min_confidence,omitempty"`
}

// Unit is what offsets into a text count. The empty unit is CodePoints.
type Unit string

// The units of offsets.
const (
	CodePoints Unit = "code_points"
	UTF16      Unit = "utf16"
	Bytes      Unit = "bytes"
)

const maxTemperature = 2

// ParseOptions reads a request's options. Nothing, null and null members give the defaults.
func ParseOptions(raw []byte) (Options, error) {
	var o Options
	if len(bytes.TrimSpace(raw)) == 0 {
		return o, nil
	}
	document, err := parseJSON(raw, "options object")
	if err != nil {
		return o, err
	}
	if document.Kind != jsontree.Object && document.Kind != jsontree.Null {
		return o, errorAt(BadOption, "", "options must be an object")
	}
	for _, n := range document.Children {
		if err := o.set(n); err != nil {
			return Options{}, err
		}
	}
	return o, o.Check()
}

var optionValues = map[string]string{
	"temperature":    "a number from 0 to 2",
	"seed":           "a whole number that fits 64 bits",
	"date_order":     `"DMY", "MDY" or "YMD"`,
	"decimal_mark":   `"." or ","`,
	"default_offset": `"Z" or an offset such as "+02:00"`,
	"offset_unit":    `"code_points", "utf16" or "bytes"`,
	"min_confidence": "a number from 0 to 1, an object of them by field, or an object of those by option",
}

func badOption(name string) error {
	return errorAt(BadOption, jsontree.Join("", name), "%s must be %s", name, optionValues[name])
}

func (o *Options) set(n *jsontree.Node) error {
	if optionValues[n.Key] == "" {
		return errorAt(BadOption, n.Pointer(), "unknown option; the options are %s", strings.Join(slices.Sorted(maps.Keys(optionValues)), ", "))
	}
	if n.Kind == jsontree.Null {
		return nil
	}
	var err error
	switch n.Key {
	case "min_confidence":
		o.MinConfidence = &Floors{}
		return o.MinConfidence.read(n)
	case "temperature":
		o.Temperature, err = strconv.ParseFloat(n.JSON(), 64)
	case "seed":
		o.Seed, err = strconv.ParseInt(n.JSON(), 10, 64)
	default:
		err = json.Unmarshal([]byte(`{"`+n.Key+`":`+n.JSON()+`}`), o)
		o.DateOrder = strings.ToUpper(o.DateOrder)
	}
	if err != nil {
		return badOption(n.Key)
	}
	return nil
}

// Check refuses values that an option cannot take. ParseOptions calls it; options built in Go should too.
func (o Options) Check() error {
	switch {
	case !(o.Temperature >= 0 && o.Temperature <= maxTemperature):
		return badOption("temperature")
	case !slices.Contains([]string{"", value.DayFirst, value.MonthFirst, value.YearFirst}, o.DateOrder):
		return badOption("date_order")
	case !slices.Contains([]string{"", ".", ","}, o.DecimalMark):
		return badOption("decimal_mark")
	case o.DefaultOffset != "" && !value.ValidOffset(o.DefaultOffset):
		return badOption("default_offset")
	case !slices.Contains([]Unit{"", CodePoints, UTF16, Bytes}, o.OffsetUnit):
		return badOption("offset_unit")
	}
	return nil
}
