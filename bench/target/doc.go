// Package target asks the systems that are evaluated: deg in this process, and deg, chat, NuExtract and SystemOne
// servers over HTTP.
//
// It imports schema, the engine, the server's dialects, bench/load and bench/wire.
package target
