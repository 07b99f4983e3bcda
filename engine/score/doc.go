// Package score measures filled values against labelled records. It reads schemas with an independent validator
// and not with deg's compiler, so it judges any system's output alike.
//
//	var sheet score.Sheet
//	err := sheet.Add(record, reply.Value, reply.Entries) // for each record; nil, nil where there is no reply
//	summary := sheet.Summary()
//
// It imports engine/records, and schema for its Entry and its patterns.
package score
