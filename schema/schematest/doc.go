// Package schematest supplies tests with schemas, texts to fill them from, and an independent validator.
//
// It may import schema, and only tests may import it.
package schematest
