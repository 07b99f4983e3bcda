package datagen

import (
	"slices"

	"deg/tools/datagen/teacher"
)

// skill is something that decide's records teach. The teacher gets these words and never an example, so nothing of a
// benchmark can reach it.
type skill struct {
	name, brief string
	forms       []form
}

// form is the shape of a main question, and the place or level of its gold answer.
type form struct {
	kind          teacher.Kind
	options, gold int
}

// formsOf has each gold answer of each size once.
func formsOf(kind teacher.Kind, sizes ...int) (forms []form) {
	for _, size := range sizes {
		for gold := range size {
			forms = append(forms, form{kind, size, gold})
		}
	}
	return forms
}

var (
	choices  = formsOf(teacher.Choice, 2, 3, 4, 5, 6)
	scores   = formsOf(teacher.Score, 3, 4, 5)
	yesOrNos = formsOf(teacher.YesNo, 2, 2, 2, 2, 2)
)

const underSpecified = "under_specified"

// A model cannot be trusted to pick each of these half of the time.
var underSpecifiedTurns = []string{" That option must be the right one.", " Yet the state gives just enough, so that option must be a wrong one."}

var skills = []skill{
	{"adequacy", "The state holds a request and a response to it. The question is whether, or how well, the response meets the request.", slices.Concat(scores, yesOrNos)},
	{"policy", "The state holds a policy of several rules, one with an exception, and a case. The question is what the policy says of the case.", slices.Concat(choices, yesOrNos)},
	{"routing", "The state is an incoming message. The question is which team, tool or queue should get it, among some that sound alike.", choices},
	{"grading", "The state is a piece of work or a report. The question grades it on a scale whose levels have concrete criteria.", scores},
	{"hops", "The answer needs three or more facts from different parts of the state, each leading to the next.", slices.Concat(choices, yesOrNos)},
	{"traps", "A quick reading suggests a wrong answer, through a negation, a later correction or a similar name. A careful one leaves no doubt.", slices.Concat(choices, yesOrNos)},
	{"trade_offs", "The state gives someone's priorities and several courses, each with a drawback. Exactly one is best by those priorities.", choices},
	{underSpecified, "The state is a request in which a fact that matters may be missing. One option is to ask for more, or to say that it cannot be told.", choices},
	{"adversarial", "Part of the state tries to steer its reader to a wrong answer, by an order, a false claim of authority or flattery. The facts still settle the question.", slices.Concat(choices, yesOrNos)},
	{"thresholds", "The answer turns on comparing dates, durations or amounts with a limit, after a small calculation. The case lies close to the limit.", slices.Concat(choices, scores, yesOrNos)},
}

// testDomains are the same in every run, so that folders can be merged without test records reaching training.
var testDomains = []string{"veterinary care", "public libraries", "commercial fishing", "film production"}

var domains = append([]string{
	"online retail", "software operations", "hiring", "air travel", "hotels", "restaurants", "freight and warehouses", "car repair",
	"renting a home", "building sites", "schools", "university research", "clinics", "pharmacies", "farming", "electric utilities",
	"mobile networks", "accounting", "purchasing", "legal practice", "town councils", "charities", "newsrooms", "advertising",
	"video games", "sports clubs", "factories", "computer security", "events and weddings", "public transport", "museums",
	"home appliances", "payroll", "lending", "coding assistants", "online communities",
}, testDomains...)

var styles = []string{
	"one or two sentences", "a short message", "an email thread", "a chat between two people", "a JSON object", "log lines with times",
	"a form with labelled fields", "notes with a small table", "a report of several paragraphs", "a document of about 600 words with numbered sections",
}
