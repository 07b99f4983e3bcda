package schema

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"deg/schema/internal/jsontree"
)

// hashPlan covers all that can change an answer, and so leaves out spacing, comments and how definitions are
// shared. rest is the whole schema if it has keywords that no field reflects, and otherwise null.
func hashPlan(root *Field, rest *jsontree.Node) string {
	hash := sha256.New()
	var record []byte
	count := func(counts ...int) {
		for _, n := range counts {
			record = binary.AppendUvarint(record, uint64(n))
		}
	}
	text := func(texts ...string) {
		for _, s := range texts {
			count(len(s))
			record = append(record, s...)
		}
	}
	flag := func(flags ...bool) {
		for _, set := range flags {
			if record = append(record, 0); set {
				record[len(record)-1] = 1
			}
		}
	}
	text(rest.JSON())
	root.walk(func(f *Field) {
		text(f.Pointer, string(f.Mode), f.Name, f.Description, string(f.Kind))
		flag(f.Nullable, f.Optional, f.UniqueItems, f.Integer, f.Entries)
		count(len(f.Fields), len(f.Options), f.MinItems, f.MaxItems, f.MinLength, f.MaxLength, f.MaxTokens)
		for _, option := range f.Options {
			text(option.Value, option.Description)
		}
		if f.pattern != nil {
			text(f.pattern.Sources()...)
		}
		if f.Mode == Extract {
			for _, part := range flatten(nil, f.rules) {
				for _, b := range part.bounds {
					text("bound", b.limit.String())
					flag(b.side > 0, b.exclusive)
				}
				if part.multipleOf != nil {
					text("multipleOf", part.multipleOf.String())
				}
			}
		}
		hash.Write(append(record, 0))
		record = record[:0]
	})
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
