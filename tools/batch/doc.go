// Package batch fills a schema from every row of a file, in order, in bounded memory and so that a killed run can go on.
//
// It imports schema, engine, engine/records, bench/target, bench/wire and tools/progress.
package batch
