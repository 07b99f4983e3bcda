// Package records reads and writes labelled data, and reads tables of texts as spreadsheets save them.
//
// A record is a text, a schema and the value that the text should give. Rows streams a CSV, TSV or JSON Lines file
// or a folder of text files. Load gives records, from their own format or from a table and a schema.
//
// It imports schema.
package records
