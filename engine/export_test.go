package engine

// The trainer imports this package, so tests of trained models are outside it and borrow these.
var (
	OpenTiny, EachModel, FormatWith    = open, eachModel, formatWith
	FillChecked, Unrounded, NewRequest = fillChecked, unrounded, request
	Object, EveryMode, Ticket, Brief   = object, everyMode, ticket, brief
)

const WrittenField = writtenField

func Checkpoints() string { return checkpoints }
