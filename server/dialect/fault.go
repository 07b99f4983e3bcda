package dialect

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"deg/schema"
)

// Kind is a sort of fault, with the code and status that deg's own routes give it.
type Kind struct {
	Code   string
	Status int
}

// Faults of a body.
var (
	BadJSON      = Kind{string(schema.InvalidJSON), http.StatusBadRequest}
	BadOption    = Kind{string(schema.BadOption), http.StatusBadRequest}
	Missing      = Kind{"missing_field", http.StatusBadRequest}
	UnknownField = Kind{"unknown_field", http.StatusBadRequest}
	WrongType    = Kind{"wrong_type", http.StatusBadRequest}
	BadValue     = Kind{"bad_value", http.StatusBadRequest}
	Empty        = Kind{"empty", http.StatusBadRequest}
	TooFew       = Kind{"too_few_items", http.StatusBadRequest}
	TooMany      = Kind{"too_many_items", http.StatusBadRequest}
	Senseless    = Kind{"bad_question", http.StatusBadRequest}
	Image        = Kind{"images_unsupported", http.StatusBadRequest}
	UnknownModel = Kind{"model_not_found", http.StatusNotFound}
	OverLimit    = Kind{string(schema.OverLimit), http.StatusRequestEntityTooLarge}
	// TooLong is the limit on tokens that the hosted services have too, and answer with 400.
	TooLong = Kind{"too_long", http.StatusRequestEntityTooLarge}
)

// Faults of the exchange.
var (
	BadRequest   = Kind{"bad_request", http.StatusBadRequest}
	Unauthorized = Kind{"invalid_api_key", http.StatusUnauthorized}
	Forbidden    = Kind{"origin_not_allowed", http.StatusForbidden}
	NotFound     = Kind{"not_found", http.StatusNotFound}
	WrongMethod  = Kind{"method_not_allowed", http.StatusMethodNotAllowed}
	Timeout      = Kind{"read_timeout", http.StatusRequestTimeout}
	BadEncoding  = Kind{"unsupported_encoding", http.StatusUnsupportedMediaType}
	Overloaded   = Kind{"overloaded", http.StatusTooManyRequests}
	LargeHeaders = Kind{"headers_too_large", http.StatusRequestHeaderFieldsTooLarge}
	ClientLeft   = Kind{"client_left", 499}
	Internal     = Kind{"internal", http.StatusInternalServerError}
	Unavailable  = Kind{"unavailable", http.StatusServiceUnavailable}
)

// Fault is why a request gets no answer. Its message may quote the request, so it is for the caller alone.
type Fault struct {
	Kind    Kind
	Message string
	// Path leads into the body, by names and indexes.
	Path []any

	// cause is the schema package's error, whose pointer leads into the schema, the options or the value.
	cause *schema.Error
	// wanted is the JSON type that a WrongType should have had.
	wanted jsontext.Kind
	// questionType is set for a fault inside a question whose type is known.
	questionType string
	// partial holds the other answers of a value that cannot be filled.
	partial *Result
}

// Refusal makes a fault that lies in no one place of the body.
func Refusal(kind Kind, format string, args ...any) *Fault {
	return &Fault{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// NoImages refuses an image, however it was sent.
func NoImages() *Fault {
	return Refusal(Image, "images are not supported, since deg reads text only; send JSON without them")
}

func faultOf(err *schema.Error) *Fault {
	f := &Fault{Kind: Kind{string(err.Code), http.StatusUnprocessableEntity}, Message: err.Message, cause: err}
	for _, kind := range []Kind{BadJSON, BadOption, OverLimit} {
		if kind.Code == f.Kind.Code {
			f.Kind = kind
		}
	}
	if err.TooLong {
		f.Kind = TooLong
	}
	return f
}

// dotted writes the path as questions[0].levels.
func (f *Fault) dotted() string {
	var out strings.Builder
	for _, step := range f.Path {
		if index, ok := step.(int); ok {
			fmt.Fprintf(&out, "[%d]", index)
		} else {
			fmt.Fprintf(&out, ".%s", step)
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// placed is the message with its place in front.
func (f *Fault) placed() string {
	if len(f.Path) == 0 {
		return f.Message
	}
	return f.dotted() + ": " + f.Message
}

func pointerTo(path []any) string {
	var pointer jsontext.Pointer
	for _, step := range path {
		pointer = pointer.AppendToken(fmt.Sprint(step))
	}
	return string(pointer)
}

func steps(pointer string) (path []any) {
	for token := range jsontext.Pointer(pointer).Tokens() {
		path = append(path, token)
	}
	return path
}

// brief quotes the start of a caller's string for a message.
func brief(s string) string { return strconv.Quote(fmt.Sprintf("%.80s", s)) }
