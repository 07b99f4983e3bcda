// Package batch fills a schema from every row of a file, in order, in bounded memory and so that a killed run can go on.
//
// It imports engine, engine/records and schema.
package batch
