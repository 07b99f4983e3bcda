package value

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	uuidExpression  = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`
	labelExpression = `[[:alnum:]](?:[[:alnum:]-]*[[:alnum:]])?`
	atomExpression  = "[[:alnum:]!#$%&'*+/=?^_`{|}~-]+"
	localExpression = `(?:` + atomExpression + `(?:\.` + atomExpression + `)*|"[ !#-\[\]-~]*")`

	uriPlain     = `[\w.~!$&'()*+,;=-]|%[[:xdigit:]]{2}`
	uriPathChar  = `(?:` + uriPlain + `|[:@])`
	uriAuthority = `(?:(?:` + uriPlain + `|:)*@)?(?:\[([[:xdigit:]:.]+)\]|[\w.~!$&'()*+,;=-]*)(?::\d*)?`
	uriTail      = `(?:` + uriPathChar + `|[/?])*`

	durationTime = `T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)`
	durationDate = `(?:\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D)`
)

var (
	timeSyntax     = regexp.MustCompile(`^([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))$`)
	durationSyntax = regexp.MustCompile(`^P(?:` + durationDate + `(?:` + durationTime + `)?|` + durationTime + `|\d+W)$`)
	uuidSyntax     = regexp.MustCompile(`^` + uuidExpression + `$`)
	labelSyntax    = regexp.MustCompile(`^` + labelExpression + `$`)
	localSyntax    = regexp.MustCompile(`^` + localExpression + `$`)
	uriSyntax      = regexp.MustCompile(`^[[:alpha:]][[:alnum:]+.-]*:` +
		`(?://` + uriAuthority + `(?:/` + uriPathChar + `*)*|/?(?:` + uriPathChar + `+(?:/` + uriPathChar + `*)*)?)` +
		`(?:\?` + uriTail + `)?(?:#` + uriTail + `)?$`)
)

func validDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}

// validTime allows a leap second only at 23:59 UTC.
func validTime(s string) bool {
	parts := timeSyntax.FindStringSubmatch(s)
	if parts == nil || parts[3] != "60" {
		return parts != nil
	}
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour)
		m, _ := strconv.Atoi(minute)
		return 60*h + m
	}
	offset := minutes(parts[5], parts[6])
	if parts[4] == "-" {
		offset = -offset
	}
	const day = 24 * 60
	return (minutes(parts[1], parts[2])-offset+day)%day == day-1
}

func validDateTime(s string) bool {
	const t = len(time.DateOnly)
	return len(s) > t && (s[t] == 'T' || s[t] == 't') && validDate(s[:t]) && validTime(s[t+1:])
}

// ValidOffset reports whether s is a UTC offset as RFC 3339 writes it: "Z" or "+02:00".
func ValidOffset(s string) bool { return !strings.HasPrefix(s, ".") && validTime("00:00:00"+s) }

func validDuration(s string) bool { return durationSyntax.MatchString(s) }
func validUUID(s string) bool     { return uuidSyntax.MatchString(s) }

func validHostname(s string) bool {
	const maxName, maxLabel = 253, 63
	for label := range strings.SplitSeq(s, ".") {
		if len(label) > maxLabel || !labelSyntax.MatchString(label) {
			return false
		}
	}
	return len(s) <= maxName
}

func validIPv4(s string) bool {
	address, err := netip.ParseAddr(s)
	return err == nil && address.Is4()
}

func validIPv6(s string) bool {
	address, err := netip.ParseAddr(s)
	return err == nil && address.Is6() && address.Zone() == ""
}

func validEmail(s string) bool {
	const maxAddress, maxLocal = 254, 64
	at := strings.LastIndexByte(s, '@')
	if at < 0 || at > maxLocal || len(s) > maxAddress || !localSyntax.MatchString(s[:at]) {
		return false
	}
	domain := s[at+1:]
	if !strings.HasPrefix(domain, "[") || !strings.HasSuffix(domain, "]") {
		return validHostname(domain)
	}
	if address, isIPv6 := strings.CutPrefix(domain[1:len(domain)-1], "IPv6:"); isIPv6 {
		return validIPv6(address)
	}
	return validIPv4(domain[1 : len(domain)-1])
}

func validURI(s string) bool {
	parts := uriSyntax.FindStringSubmatch(s)
	return parts != nil && (parts[1] == "" || validIPv6(parts[1]))
}
