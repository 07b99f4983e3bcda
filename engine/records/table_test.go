package records

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

const everyKind = `{"type":"object","required":["team","urgent","stars","tags","total","count","due","address","lines","reply","code"],"properties":{
	"team":{"enum":["billing","tech_support"]}, "urgent":{"type":"boolean"}, "stars":{"type":"integer","minimum":-1,"maximum":5},
	"tags":{"type":"array","items":{"enum":["a","b"]}}, "total":{"type":["number","null"]}, "count":{"type":"integer"},
	"due":{"type":"string","format":"date"}, "orderId":{"type":"string"}, "code":{"type":"string","pattern":"^[A-Z]+$"},
	"address":{"type":["object","null"],"required":["city"],"properties":{"city":{"type":"string"},"zip":{"type":"string"}}},
	"lines":{"type":"array","items":{"type":"object","required":["price"],"properties":{"price":{"type":"number"}}}},
	"prices":{"type":"object","additionalProperties":{"type":"number"}}, "either":{"type":["string","number"]},
	"reply":{"type":"string","x-generate":true}}}`

func TestCellsAreTypedAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ table, want string }{
		{"text;Team;URGENT\nx;Tech Support;Yes\nx;BILLING;0", `{"team":"tech_support","urgent":true} {"team":"billing","urgent":false}`},
		{"Message:;Team *;Urgent ?\nx;billing;no", `{"team":"billing","urgent":false}`},
		{"text;Urgent?;urgent\nx;yes;no", `{"urgent":false}`},
		{"text;stars\nx;-1\nx;1\nx;4.0", `{"stars":-1} {"stars":1} {"stars":4}`},
		{"text;tags\nx;B, a\nx;[]\nx;[\"A\"]", `{"tags":["b","a"]} {"tags":[]} {"tags":["a"]}`},
		{"text;total\nx;1,234.50\nx;-$5\nx;\nx;N/A", `{"total":1234.50} {"total":-5} {"total":null} {"total":null}`},
		{"text;total\nx;1.234\nx;1234,5 €", `{"total":1234} {"total":1234.5}`},
		{"text;count;team\nx;1,250;\nx;;\nx;12.0;", `{"count":1250} {"count":12}`},
		{"text;due\nx;3/4/2024\nx;25/4/2024\nx;5 Mar 2024\nx;2024-01-02 00:00:00", `{"due":"2024-04-03"} {"due":"2024-04-25"} {"due":"2024-03-05"} {"due":"2024-01-02"}`},
		{"text;Order ID\nx;007\nx;", `{"orderId":"007"} {"orderId":null}`},
		{"text;Address.City;address.zip\nx;Oslo;\nx;;", `{"address":{"city":"Oslo","zip":null}} {"address":null}`},
		{"text;lines;prices\nx;[{\"Price\":\"1,5\"},{\"price\":1.234}];{\"a\":\"2\"}", `{"lines":[{"price":1.5},{"price":1.234}],"prices":{"a":2}}`},
		{"text;either;reply\nx;12;Hi\nx;12 a;", `{"either":12,"reply":{"references":["Hi"]}} {"either":"12 a"}`},
		{`{"text":"x","total":1.234,"urgent":"no","team":{"any_of":["billing"]}}`, `{"team":{"any_of":["billing"]},"urgent":false,"total":1.234}`},
		{"text,total,orderId,error,deg_batch\nx,1.234,'=A,,1\nx,,,too long,1\n,,,empty,1\nx,2,,corrected,1", `{"total":1.234,"orderId":"=A"} {"total":2,"orderId":null}`},
	} {
		records, err := Load(save(t, "a.txt", c.table), Table{Schema: []byte(everyKind)})
		var got []string
		for _, record := range records {
			got = append(got, string(record.Expect))
		}
		if err != nil || strings.Join(got, " ") != c.want || records[0].Context != "x" {
			t.Errorf("%q:\n got %s, %v\nwant %s", c.table, got, err, c.want)
		}
	}
}

func TestBadCellsAreNamed(t *testing.T) {
	for _, c := range []struct{ table, want string }{
		{"text;Team\nx;billing\nx;sales", `a.csv:3: column "Team": "sales" is none of "billing", "tech_support"`},
		{"text;total\nx;1.234", `a.csv:2: column "total": "1.234" is ambiguous`},
		{"text;due\nx;3/4/2024\nx;25/4/2024\nx;4/25/2024", `a.csv:2: column "due": "3/4/2024" is ambiguous`},
		{"text;team\ncaf\xe9;billing", "--encoding windows-1252"},
		{"text;due\nx;45376", "is no date"},
		{"text;total\nx;about 12", "is no number"},
		{"text;count\nx;1.5", "is no whole number"},
		{"text;code\nx;a1", "pattern"},
		{"text;lines\nx;1, 2", "must be written as JSON"},
		{"text;team\n;billing", "a.csv:2: the text is empty"},
		{"text;Team;TEAM\nx;billing;billing", `both "Team" and "TEAM"`},
		{"text;label\nx;billing", `the columns are "text", "label"`},
		{"text;team\nx;", "no row has a label"},
		{"text;team;deg_batch\nx;billing;2", "format version 2"},
	} {
		if _, err := Load(save(t, "a.csv", c.table), Table{Schema: []byte(everyKind)}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.table, err, c.want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("sep=;\ntext;total;lines;address.city\n\"x\ny\";1,5;[{\"price\":1}];a\n")
	f.Add(`{"deg_batch":1,"text":{"a":1},"value":{"tags":["a"],"prices":{"a":1},"either":1,"address":{}}}`)
	path := save(f, "a.txt", "")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		records, _ := Load(path, Table{Schema: []byte(everyKind)})
		for _, record := range records {
			if !json.Valid(record.Expect) {
				t.Errorf("the labels are not JSON: %s", record.Expect)
			}
		}
	})
}
