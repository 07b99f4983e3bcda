package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"deg/engine/records"
)

// source is a public set, or a part of one, whose licence allows commercial use.
type source struct {
	// name is the file's, and after a "+" that of the part.
	name string
	// A small source is repeated to reach its shares.
	shares shares
	// original is the part of a first pass that stays as it was published. Repeats are always varied.
	original float64
	traits
	keep            func(records.Record) bool
	licence, credit string
}

// traits says which variations leave a record's labels true.
type traits struct {
	// named fields can be understood without their descriptions.
	named bool
	// routed choices have exactly one fitting option, so taking it away makes "other" right.
	routed bool
	// framed contexts can be put in a chat, a mail or a JSON state.
	framed bool
	// graded records are asked for their sentiment instead.
	graded bool
	// long contexts are kept, however dear.
	long bool
	// letterhead is the key of a business's name, which can be swapped for another.
	letterhead string
}

var (
	intents = traits{named: true, routed: true, framed: true}
	slots   = traits{named: true, framed: true}
	names   = traits{named: true}
)

const bySA4, by4 = "CC BY-SA 4.0", "CC BY 4.0"

var sources = []source{
	{"banking77", shares{5400, 4000}, 0.6, intents, nil, by4, "Casanueva et al. 2020, PolyAI"},
	{"clinc", shares{3500, 1300}, 0.45, intents, nil, "CC BY 3.0", "Larson et al. 2019"},
	{"hwu64", shares{2000, 850}, 0.45, intents, nil, by4, "Liu et al. 2019"},
	{"nlupp", shares{2600, 1000}, 0.5, slots, nil, by4, "Casanueva et al. 2022 and Coope et al. 2020, PolyAI"},
	{"sgd", shares{2400, 2300}, 0.5, names, nil, bySA4, "Rastogi et al. 2020, Google"},
	{"snips", shares{3000, 3100}, 0.5, slots, nil, "CC0 1.0", "Coucke et al. 2018, Snips"},
	{"squad2", shares{1835, 2100}, 0.6, traits{}, nil, bySA4, "Rajpurkar, Jia and Liang 2018"},
	{"boolq", shares{800, 1900}, 0.6, traits{}, nil, "CC BY-SA 3.0", "Clark et al. 2019"},
	{"sroie", shares{512, 300}, 1, traits{named: true, long: true, letterhead: "company"}, nil, "MIT for the corrected copy; the competition's own terms are unconfirmed", "Huang et al. 2019"},
	{"superni", shares{2000, 2300}, 0.5, traits{}, inTasks(usableTasks), "by task, as each states: Apache 2.0, CC BY, CC BY-SA, CC0 or MIT", "Wang et al. 2022 and the makers of each task's data"},
	{"superni+reviews", shares{280, 300}, 0, traits{graded: true}, inTasks("task586 task588"), "", ""},
	{"goemotions", shares{300, 120}, 0.5, slots, nil, "Apache 2.0", "Demszky et al. 2020, Google"},
	{"goemotions+sentiment", shares{400, 450}, 0, traits{graded: true, framed: true}, hasSentiment, "", ""},
	{"poem", shares{96, 60}, 0.3, traits{graded: true}, nil, by4, "Sheng and Uthus 2020, Google"},
	{"cad_nli", shares{400, 600}, 0.5, traits{}, nil, "Apache 2.0, built on SNLI (CC BY-SA 4.0)", "Kaushik, Hovy and Lipton 2020"},
	{"wnut17", shares{400, 350}, 0.3, names, hasMention, by4, "Derczynski et al. 2017"},
	{"crossner", shares{400, 180}, 0.5, names, nil, "MIT; Wikipedia text", "Liu et al. 2021"},
	{"fewrel", shares{250, 120}, 0.5, traits{}, nil, "MIT; Wikipedia text", "Han et al. 2018"},
	{"e2e", shares{270, 100}, 0.5, slots, nil, bySA4, "Novikova et al. 2017 and Dušek et al. 2019"},
	{"recognizers", shares{120, 60}, 0.5, slots, nil, "MIT", "Microsoft and contributors"},
	{"tatqa", shares{120, 60}, 0.6, traits{}, inTasks("text number"), by4, "Zhu et al. 2021"},
	{"tatqa+nested", shares{360, 250}, 1, traits{}, inTasks("items rows"), "", ""},
	{"taskmaster4", shares{600, 400}, 1, slots, nil, by4, "Byrne and Ganesh 2024, Google"},
	{"cuad", shares{200, 120}, 0.5, traits{}, nil, by4, "Hendrycks et al. 2021, The Atticus Project"},
}

// usableTasks can be answered from the text. The rest need sums, code or trivia, which are noise to a small model.
const usableTasks = `task609 task323 task673 task375 task1284 task317 task328 task586 task340 task1581 task341 task241 task590
	task679 task904 task1388 task1481 task242 task1285 task115 task1554 task641 task322 task357 task926 task354 task326 task1453
	task1630 task280 task083 task566 task1452 task588 task1529 task1434 task325 task738 task327 task1479 task1502 task1599 task846
	task608 task1503 task353`

func (s source) file() string {
	file, _, _ := strings.Cut(s.name, "+")
	return file
}

func inTasks(list string) func(records.Record) bool {
	tasks := strings.Fields(list)
	return func(r records.Record) bool {
		return slices.ContainsFunc(tasks, func(task string) bool { return strings.HasPrefix(r.ID, r.Source+"-"+task+"-") })
	}
}

// hasMention passes over the records whose lists are all empty, which are most.
func hasMention(r records.Record) bool { return strings.Contains(string(r.Expect), `["`) }

func printCredits(out io.Writer) {
	fmt.Fprint(out, "| Source | Licence | Credit |\n|---|---|---|\n")
	for _, s := range sources {
		if s.name == s.file() {
			fmt.Fprintf(out, "| %s | %s | %s |\n", s.name, s.licence, s.credit)
		}
	}
	fmt.Fprintln(out, "| generated | deg's own | model-written templates in `tools/recipe/grammar`, model-labelled |")
}
