package schema

import (
	"fmt"
	"strconv"
)

// Code says what kind of Error occurred.
type Code string

// The codes. The first two are faults in a request's body, and the third is a limit.
const (
	InvalidJSON       Code = "invalid_json"       // malformed JSON or invalid UTF-8
	BadOption         Code = "bad_option"         // an unknown option, or a value that it cannot take
	OverLimit         Code = "over_limit"         // more depth, fields, options or work than is allowed
	InvalidSchema     Code = "invalid_schema"     // not a JSON Schema, or one that no value satisfies
	UnsupportedSchema Code = "unsupported_schema" // a JSON Schema that deg cannot fill
	Unfillable        Code = "unfillable"         // the text has no value for a required field
)

// Error is the one type of error that this package returns.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Pointer is a JSON pointer into the schema for errors of Compile, into the options for BadOption, and into
	// the value otherwise.
	Pointer string `json:"pointer"`
	// TooLong marks an OverLimit for the length of one text, as against the size of the whole request.
	TooLong bool `json:"-"`
}

func (e *Error) Error() string {
	if e.Pointer == "" {
		return e.Message
	}
	return strconv.Quote(e.Pointer) + ": " + e.Message
}

func errorAt(code Code, pointer, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Pointer: pointer}
}
