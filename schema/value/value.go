package value

import "slices"

// Kind is a kind of value. Those of strings carry the names of their JSON Schema formats.
type Kind string

// The kinds that Scan finds.
const (
	Number   Kind = "number"
	Date     Kind = "date"
	DateTime Kind = "date-time"
	Time     Kind = "time"
	Duration Kind = "duration"
	Email    Kind = "email"
	URI      Kind = "uri"
	UUID     Kind = "uuid"
	Hostname Kind = "hostname"
	IPv4     Kind = "ipv4"
	IPv6     Kind = "ipv6"
)

// The orders of a date written in digits.
const (
	DayFirst   = "DMY"
	MonthFirst = "MDY"
	YearFirst  = "YMD"
)

// Match is a piece of text that holds a value.
type Match struct {
	// Start and End are half-open byte offsets.
	Start, End int
	// Readings has one entry unless the text is ambiguous.
	Readings []Reading
	// Offset is the UTC offset written with a Time or DateTime, as "Z" or "+02:00". Readings leave it out.
	Offset string
	// UnknownZone marks a time followed by a zone's name that gives no single offset, such as IST.
	UnknownZone bool
	// Shows is the date order or decimal mark that this match proves its author uses, if any.
	Shows string
}

// Reading is one meaning of a match.
type Reading struct {
	// Value is a JSON number or the content of a string.
	Value string
	// Under is the date order or decimal mark that gives this reading, where the choice matters.
	Under string
}

// Read returns the reading that a date order or decimal mark selects, or all of them if it selects none.
func (m Match) Read(convention string) []Reading {
	if i := slices.IndexFunc(m.Readings, func(r Reading) bool { return r.Under == convention }); i >= 0 && convention != "" {
		return m.Readings[i : i+1]
	}
	return m.Readings
}

var kinds = map[Kind]struct {
	scan  func(string) []Match
	valid func(string) bool
}{
	Number:   {scan: scanNumbers},
	Date:     {scanDates, validDate},
	DateTime: {scanDateTimes, validDateTime},
	Time:     {scanTimes, validTime},
	Duration: {scanDurations, validDuration},
	Email:    {scanEmails, validEmail},
	URI:      {scanURIs, validURI},
	UUID:     {scanUUIDs, validUUID},
	Hostname: {scanHostnames, validHostname},
	IPv4:     {scanIPv4, validIPv4},
	IPv6:     {scanIPv6, validIPv6},
}

// Scan lists the values of one kind in a text, by start. Its time is linear in the text.
func Scan(kind Kind, text string) []Match { return kinds[kind].scan(text) }

// Valid reports whether s is in the strict form that JSON Schema asks of a string format.
func Valid(format Kind, s string) bool { return kinds[format].valid(s) }

// narrowerFormats maps a format to one whose every value it accepts.
var narrowerFormats = map[string]Kind{
	"url": URI, "uri-reference": URI, "iri": URI, "iri-reference": URI, "idn-email": Email, "idn-hostname": Hostname,
	"uuid1": UUID, "uuid3": UUID, "uuid4": UUID, "uuid5": UUID, "uuid7": UUID, "guid": UUID,
}

// Format returns the kind to scan for to fill a string of the named format.
func Format(name string) (kind Kind, known bool) {
	if kinds[Kind(name)].valid != nil {
		return Kind(name), true
	}
	kind, known = narrowerFormats[name]
	return kind, known
}
