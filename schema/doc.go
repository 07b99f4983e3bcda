// Package schema turns a JSON Schema into a plan, finds the spans of a text that a field could copy, and
// assembles answers into a value that is valid against the schema.
//
// It is pure Go and imports nothing else of deg's.
package schema
