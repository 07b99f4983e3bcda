// Recipe makes deg-mini's training files: public records, half of them asked in other ways, and records that are
// generated from the templates in grammar/, whose notation grammar/README.md describes.
//
// It may import schema, weights and engine/records.
package main
