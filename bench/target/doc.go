// Package target asks the systems that are evaluated: deg in this process, and deg, chat, NuExtract and SystemOne
// servers over HTTP.
//
// It imports the engine, the server's dialects and bench/load.
package target
