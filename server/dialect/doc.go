// Package dialect translates each wire format to fills of one plan, and their results and faults back. It knows
// nothing of connections or queues.
//
// It may import engine and schema.
package dialect
