package value

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// found writes each match as "span=reading|reading", with "; " between matches.
func found(kind Kind, text string) string {
	var all []string
	for _, m := range Scan(kind, text) {
		var values []string
		for _, r := range m.ReadDate("") {
			values = append(values, r.Value+m.Offset)
		}
		all = append(all, text[m.Start:m.End]+"="+strings.Join(values, "|"))
	}
	return strings.Join(all, "; ")
}

var scanCases = map[Kind][][2]string{
	Number: {
		{"pay 12.50.", "12.50=12.50"},
		{"2,34", "2,34=2.34"},
		{"menu 12€50, remise -2€05.", "12€50=12.50; -2€05=-2.05"},
		{"5€10€", "5=5; €10=10"},
		{"2€10.50", "2=2; €10.50=10.50"},
		{"1.250", "1.250=1.250|1250"},
		{"1,250", "1,250=1250|1.250"},
		{"0.250", "0.250=0.250"},
		{"1234,567", "1234,567=1234.567"},
		{"$1,234,567.89", "$1,234,567.89=1234567.89"},
		{"1.234.567,89 €", "1.234.567,89=1234567.89"},
		{"CHF 1'234.50", "1'234.50=1234.50"},
		{"1\u202f234,5", "1\u202f234,5=1234.5"},
		{"12 000 km", "12 000=12000"},
		{"1 234,56", "1 234,56=1234.56"},
		{"3 500", "3 500=3500"},
		{"120 340", "120 340=120340; 120=120; 340=340"},
		{"2 150,00 300,00", "2 150,00=2150.00; 2=2; 150,00=150.00; 300,00=300.00"},
		{"2 150.00", "2 150.00=2150.00; 2=2; 150.00=150.00"},
		{"₹12,34,567", "₹12,34,567=1234567"},
		{"1,2,3", "1=1; 2=2; 3=3"},
		{"1.5,2.5", "1.5=1.5; 2.5=2.5"},
		{"-5, −6 and -$7 or $-8", "-5=-5; −6=-6; -$7=-7; $-8=-8"},
		{"AB-1234, 3-5, 5%-6%", "1234=1234; 3=3; 5=5; 5=5; 6=6"},
		{"loss (1,234.50)", "(1,234.50)=-1234.50"},
		{"($5) $(6)", "($5)=-5; $(6)=-6"},
		{"net (52)", "(52)=-52; 52=52"},
		{"five (5) days in (2019)", "five=5; 5=5; 2019=2019"},
		{"ten dollars ($10.00)", "ten=10; $10.00=10.00"},
		{"5.00- ", "5.00-=-5.00"},
		{"minus 4", "minus 4=-4"},
		{"-0.0", "-0.0=0.0"},
		{"007 .5 No.5", "007=7; .5=0.5; 5=5"},
		{"١٢٣٫٥ １２; १००", "١٢٣٫٥=123.5; １２=12; १००=100"},
		{"123456789012345678901234567890.10", "123456789012345678901234567890.10=123456789012345678901234567890.10"},
		{"6.02e23 1e-5", "6.02e23=6.02e23; 1e-5=1e-5"},
		{"$1.5 million, $3M, 5m", "$1.5 million=1500000; $3M=3000000; 5=5"},
		{"Two hundred and forty-five thousand six hundred", "Two hundred and forty-five thousand six hundred=245600"},
		{"minus three point one four", "minus three point one four=-3.14"},
		{"a dozen, half a dozen, a hundred, a cat", "a dozen=12; half a dozen=6; a hundred=100"},
		{"one two, someone, one point", "one=1; two=2; one=1"},
		{"two and a half million", "two and a half million=2500000"},
		{"one thousand and two thousand", "one thousand=1000; two thousand=2000"},
		{"合計1200円", "1200=1200"},
	},
	Date: {
		{"2024-03-05T10:00", "2024-03-05=2024-03-05"},
		{"2024/3/5", "2024/3/5=2024-03-05"},
		{"03/04/2024", "03/04/2024=2024-04-03|2024-03-04"},
		{"04/04/2024", "04/04/2024=2024-04-04"},
		{"25.12.18", "25.12.18=2018-12-25"},
		{"99-12-31", "99-12-31=1999-12-31"},
		{"12/25/69", "12/25/69=1969-12-25"},
		{"am 24. 12. 2024", "24. 12. 2024=2024-12-24"},
		{"13/01/2024-14/01/2024", "13/01/2024=2024-01-13; 14/01/2024=2024-01-14"},
		{"2023-02-29 31/04/2024 10.1.20.4 in March 2024 or March 5", ""},
		{"March 5th, 2024.", "March 5th, 2024=2024-03-05"},
		{"the 5th day of March,\r\n2024", "5th day of March,\r\n2024=2024-03-05"},
		{"twenty-first of Sept. 2024", "twenty-first of Sept. 2024=2024-09-21"},
		{"05-MAR-24 and 5MAR2024", "05-MAR-24=2024-03-05; 5MAR2024=2024-03-05"},
		{"Mar-05-24", "Mar-05-24=2024-03-05"},
		{"5 Mar '24", "5 Mar '24=2024-03-05"},
		{"March 5, 10:30; 5 May, 20 people; March 5-10; March 15-20; May 5, 11 AM", ""},
		{"room 12 March 5, 2024", "March 5, 2024=2024-03-05"},
		{"£33.03\nOct 12, 2028", "Oct 12, 2028=2028-10-12"},
		{"33,03 Oct 12, 2028; room 3 Oct 13 2028", "Oct 12, 2028=2028-10-12; Oct 13 2028=2028-10-13"},
		{"£33.03\nOct 2028; 10:30 May 2024; 0.2024 May 5", ""},
		{"1001,12 Oct 2028; 5 Oct 12 1430", "12 Oct 2028=2028-10-12; 5 Oct 12=2012-10-05"},
		{"March 5-7, 2024", ""},
		{"28 June in 2020", "28 June in 2020=2020-06-28"},
		{"2024 Mar 5", "2024 Mar 5=2024-03-05"},
		{"3. März 2024, 1er août 2024, 2 de enero de 2024", "3. März 2024=2024-03-03; 1er août 2024=2024-08-01; 2 de enero de 2024=2024-01-02"},
		{"日期２０２４年3月5日です", "２０２４年3月5日=2024-03-05"},
		{"2024년 3월 5일", "2024년 3월 5일=2024-03-05"},
		{"二〇二四年十二月三十一日", "二〇二四年十二月三十一日=2024-12-31"},
		{"令和6年3月5日", "令和6年3月5日=2024-03-05"},
	},
	Time: {
		{"9:05", "9:05=09:05:00"},
		{"12 am, 12:30 p.m. or 3.15pm", "12 am=00:00:00; 12:30 p.m.=12:30:00; 3.15pm=15:15:00"},
		{"10:00-11:00", "10:00=10:00:00; 11:00=11:00:00"},
		{"10:00:00-11:00:00", "10:00:00=10:00:00; 11:00:00=11:00:00"},
		{"10:00:01.25-05:00", "10:00:01.25-05:00=10:00:01.25-05:00"},
		{"3pm EST, 14:00 (UTC+2), 9:00 IST", "3pm EST=15:00:00-05:00; 14:00 (UTC+2)=14:00:00+02:00; 9:00=09:00:00"},
		{"noon, 14h30, 14 Uhr", "noon=12:00:00; 14h30=14:30:00; 14 Uhr=14:00:00"},
		{"午後3時30分 3時間", "午後3時30分=15:30:00"},
		{"25:00 10:61 1:2 3.50", ""},
	},
	DateTime: {
		{"2024-03-05T10:00:00Z", "2024-03-05T10:00:00Z=2024-03-05T10:00:00Z"},
		{"Tue, 5 Mar 2024 10:00:00 -0800", "5 Mar 2024 10:00:00 -0800=2024-03-05T10:00:00-08:00"},
		{"March 5, 2024 at 3pm", "March 5, 2024 at 3pm=2024-03-05T15:00:00"},
		{"3pm CET on Tuesday, 5 March 2024", "3pm CET on Tuesday, 5 March 2024=2024-03-05T15:00:00+01:00"},
		{"2024年3月5日14時", "2024年3月5日14時=2024-03-05T14:00:00"},
		{"5 March 2024", ""},
	},
	Email: {
		{"Ann <ann.o'neil+x@mail.example.org>.", "ann.o'neil+x@mail.example.org=ann.o'neil+x@mail.example.org"},
		{"to='a@b.co'. 连系c@d.cn", "a@b.co=a@b.co; c@d.cn=c@d.cn"},
		{"müller@b.de a..b@c.de a@b @bob", ""},
	},
	URI: {
		{"(see https://a.org/x_(y)?q=1).", "https://a.org/x_(y)?q=1=https://a.org/x_(y)?q=1"},
		{"[a](http://a.org), mailto:a@b.co!", "http://a.org=http://a.org; mailto:a@b.co=mailto:a@b.co"},
		{"見てhttps://a.jp/x。", "https://a.jp/x=https://a.jp/x"},
		{"Note:this www.a.org https://a.de/straße http://", ""},
	},
	UUID: {
		{"{3F2B8C1E-9a4d-4e6f-8b1a-2c3d4e5f6a7b}", "3F2B8C1E-9a4d-4e6f-8b1a-2c3d4e5f6a7b=3F2B8C1E-9a4d-4e6f-8b1a-2c3d4e5f6a7b"},
		{"3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b0", ""},
	},
	IPv4:     {{"10.0.0.1. 1.2.3.4.5 300.1.1.1", "10.0.0.1=10.0.0.1"}},
	IPv6:     {{"[2001:db8::1] 10:30:00 a :: b", "2001:db8::1=2001:db8::1"}},
	Hostname: {{"db-1.example.org, 1.5", "db-1.example.org=db-1.example.org"}},
	Duration: {{"P3DT4H, PT, PDT", "P3DT4H=P3DT4H"}},
}

func TestScan(t *testing.T) {
	for kind, cases := range scanCases {
		for _, c := range cases {
			if got := found(kind, c[0]); got != c[1] {
				t.Errorf("%s in %q:\n got %q\nwant %q", kind, c[0], got, c[1])
			}
		}
	}
}

func TestEvidence(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		text, want string
	}{
		{Number, "12.50", "."}, {Number, "2,34", ","}, {Number, "1,234,567", "."}, {Number, "1,250", ""}, {Number, "7", ""},
		{Number, "$1,250", "."}, {Number, "$1.250", ""}, {Number, "R$ 5,499", ""}, {Number, "€1,250", ""},
		{Number, "Rs.62,500/-", "."}, {Number, "Rs 62,500", "."}, {Number, "1,250円", "."}, {Number, "hrs 1,250", ""},
		{Number, "Abschnitt 3.1", ""}, {Number, "10.30 Uhr", ""}, {Number, "May 5,2024", ""}, {Number, "pages 1,2", ""},
		{Number, "v1.2", ""}, {Number, "192.168.100.200", ""}, {Number, "24.12.2024", ""}, {Number, "1,2,3", ""},
		{Date, "25/12/2024", DayFirst}, {Date, "12/25/24", MonthFirst}, {Date, "2024-12-25", ""}, {Date, "1.13.20", ""},
	} {
		for _, m := range Scan(c.kind, c.text) {
			if m.Shows != c.want {
				t.Errorf("%q shows %q, want %q", c.text, m.Shows, c.want)
			}
		}
	}
}

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		instant := time.Unix(random.Int64N(3e9), 0).In(time.FixedZone("", (random.IntN(49)-24)*1800))
		for layout, order := range map[string]string{
			time.RFC3339: "", time.RFC1123Z: "", "January 2, 2006 at 3:04:05 PM -07:00": "", "2006年1月2日 15:04:05Z07:00": "",
			"02.01.2006 15:04:05 -0700": DayFirst, "1/2/06, 3:04:05pm -0700": MonthFirst, "06/01/02 15:04:05-07:00": YearFirst,
		} {
			text := "At " + instant.Format(layout) + ", it rained."
			matches := Scan(DateTime, text)
			if len(matches) != 1 || len(matches[0].ReadDate(order)) != 1 {
				t.Fatalf("%q: %+v", text, matches)
			}
			if got, err := time.Parse(time.RFC3339, matches[0].ReadDate(order)[0].Value+matches[0].Offset); err != nil || !got.Equal(instant) {
				t.Fatalf("%q: %v, %v", text, got, err)
			}
		}
	}
}

func TestReadsEveryGrouping(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		millions, thousands, units, cents := 1+random.IntN(999), random.IntN(1000), random.IntN(1000), random.IntN(100)
		want := fmt.Sprintf("%d%03d%03d.%02d", millions, thousands, units, cents)
		for _, marks := range [][2]string{{",", "."}, {".", ","}, {" ", ","}, {"’", "."}, {"\u00a0", ","}, {"", "."}} {
			text := fmt.Sprintf("%d%s%03d%[2]s%03[4]d%s%02d", millions, marks[0], thousands, units, marks[1], cents)
			if got := found(Number, text); got != text+"="+want {
				t.Fatalf("%q: %s", text, got)
			}
		}
	}
}

func TestFormatsAgreeWithTheJSONSchemaTestSuite(t *testing.T) {
	for _, kind := range []Kind{Date, DateTime, Email, URI, UUID} {
		content, err := os.ReadFile(filepath.Join("..", "..", "..", "shared", "data", "formats", string(kind)+".json"))
		if err != nil {
			t.Skip("the JSON Schema Test Suite's format files are not here")
		}
		var groups []struct {
			Tests []struct {
				Data  any
				Valid bool
			}
		}
		if err := json.Unmarshal(content, &groups); err != nil {
			t.Fatal(err)
		}
		count := 0
		for _, group := range groups {
			for _, test := range group.Tests {
				s, isString := test.Data.(string)
				if !isString {
					continue
				}
				if count++; Valid(kind, s) != test.Valid {
					t.Errorf("%s %q: valid should be %v", kind, s, test.Valid)
				}
				whole := func(m Match) bool { return m.Start == 0 && m.End == len(s) }
				if test.Valid && !slices.ContainsFunc(Scan(kind, s), whole) {
					t.Errorf("%s %q is not found whole: %s", kind, s, found(kind, s))
				}
			}
		}
		t.Logf("%s: %d strings", kind, count)
	}
}

func FuzzScan(f *testing.F) {
	for _, cases := range scanCases {
		for _, c := range cases {
			f.Add(c[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		for kind := range kinds {
			last := 0
			for _, m := range Scan(kind, text) {
				if m.Start < last || m.End <= m.Start || !utf8.ValidString(text[m.Start:m.End]) || len(m.Readings) == 0 {
					t.Fatalf("%s: bad match %+v", kind, m)
				}
				last = m.Start
				if m.Offset == "" && (kind == Time || kind == DateTime) {
					m.Offset = "Z"
				}
				for _, r := range m.Readings {
					if kind == Number && !json.Valid([]byte(r.Value)) || kind != Number && !Valid(kind, r.Value+m.Offset) {
						t.Fatalf("%s: bad value %+v", kind, m)
					}
				}
			}
		}
	})
}

// BenchmarkScan's speed should not fall as a text grows, also for texts made to be awkward.
func BenchmarkScan(b *testing.B) {
	for name, piece := range map[string]string{
		"prose": "On 5 March 2024 at 3pm, ann@example.com paid $1,234.50 for twenty boxes. ", "digits": "1", "groups": "111,",
		"spaced": "111 ", "letters": "a", "words": "one hundred ", "fillers": "5 of of ", "han": "一", "colons": "1:", "signs": "(-$",
	} {
		for _, size := range []int{10_000, 100_000} {
			text := strings.Repeat(piece, size/len(piece))
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					for kind := range kinds {
						Scan(kind, text)
					}
				}
			})
		}
	}
}
