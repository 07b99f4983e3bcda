// Package jsontree holds JSON as a tree that keeps key order and the exact text of numbers.
//
// It imports nothing else of deg's.
package jsontree
