// Package jevbench scores a SystemOne server by JevBench's v1.3 rules.
//
// It imports bench/evaluate, bench/target and engine/score.
package jevbench
