package jsontree

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is a JSON type.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Node is one JSON value.
type Node struct {
	Kind Kind
	// Text is a string's content, or the literal of a number or boolean.
	Text string
	// Key is the node's name or index within its container.
	Key      string
	Children []*Node
	// Parent is set in parsed trees.
	Parent *Node
}

// Get returns the child with the given name or index, or nil.
func (n *Node) Get(key string) *Node {
	for _, child := range n.Children {
		if child.Key == key {
			return child
		}
	}
	return nil
}

// Pointer returns the JSON pointer of a node in a parsed tree.
func (n *Node) Pointer() string {
	if n.Parent == nil {
		return ""
	}
	return Join(n.Parent.Pointer(), n.Key)
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Join extends a JSON pointer by one key.
func Join(pointer, key string) string { return pointer + "/" + pointerEscaper.Replace(key) }

// Bounds on a number's literal, so that exact arithmetic on it stays cheap.
const (
	maxLiteral  = 1000
	maxExponent = 400
)

// Rat returns the exact value of a number. It is nil for other kinds and for numbers too long to compute with.
func (n *Node) Rat() *big.Rat {
	if n.Kind != Number || len(n.Text) > maxLiteral {
		return nil
	}
	if at := strings.IndexAny(n.Text, "eE"); at >= 0 {
		if exponent, err := strconv.Atoi(n.Text[at+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return nil
		}
	}
	exact, _ := new(big.Rat).SetString(n.Text)
	return exact
}

// JSON returns the node as compact JSON.
func (n *Node) JSON() string { return string(n.appendTo(nil, false)) }

// Identity is equal for values that JSON Schema holds equal: key order and the spelling of numbers do not count.
func (n *Node) Identity() string { return string(n.appendTo(nil, true)) }

func (n *Node) appendTo(out []byte, canonical bool) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case String:
		return AppendQuoted(out, n.Text)
	case Array, Object:
		return n.appendChildren(out, canonical)
	default:
		if canonical && n.Kind == Number {
			return appendCanonical(out, n.Text)
		}
		return append(out, n.Text...)
	}
}

// appendCanonical writes a number as its significant digits and a power of ten.
func appendCanonical(out []byte, literal string) []byte {
	mantissa, power, scaled := strings.Cut(strings.ToLower(literal), "e")
	exponent, err := strconv.ParseInt(power, 10, 32)
	if scaled && err != nil {
		return append(out, literal...)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "-0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return append(out, '0')
	}
	if literal[0] == '-' {
		out = append(out, '-')
	}
	out = append(append(out, significant...), 'e')
	return strconv.AppendInt(out, exponent+int64(len(digits)-len(significant)-len(fraction)), 10)
}

func (n *Node) appendChildren(out []byte, canonical bool) []byte {
	brackets, children := n.Brackets(), n.Children
	if canonical && n.Kind == Object {
		children = slices.SortedFunc(slices.Values(children), func(a, b *Node) int { return strings.Compare(a.Key, b.Key) })
	}
	out = append(out, brackets[0])
	for i, child := range children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Object {
			out = append(AppendQuoted(out, child.Key), ':')
		}
		out = child.appendTo(out, canonical)
	}
	return append(out, brackets[1])
}

// Brackets returns the two characters that enclose an array or object.
func (n *Node) Brackets() string {
	if n.Kind == Object {
		return "{}"
	}
	return "[]"
}

// AppendQuoted appends s as a JSON string, escaping only what JSON requires. Invalid UTF-8 becomes U+FFFD.
func AppendQuoted(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // its only error reports that replacement
	return out
}
