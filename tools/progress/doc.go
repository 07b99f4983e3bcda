// Package progress draws the commands' bars, at a pace that suits a terminal or a log.
//
// It imports nothing else of deg's.
package progress
