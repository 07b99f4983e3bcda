package prompt

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Format is how a checkpoint is asked: its templates, which readout each mode uses, and how scores become
// probabilities. In a template, {name} stands for a value and {name|json} for one escaped as in a JSON string.
type Format struct {
	Name string `json:"name"`
	// Extends names the format that supplies whatever this one leaves out.
	Extends string `json:"extends"`
	// Tuned says that the format's checkpoints were trained to decide.
	Tuned bool `json:"tuned"`

	// Prefix comes first and is read once for all requests. Context follows it, with {context}.
	Prefix  string `json:"prefix"`
	Context string `json:"context"`
	// Blank is the context that says nothing, against which likelihoods are contrasted.
	Blank string `json:"blank"`
	// Reach is the most context tokens to read at once; longer texts are read in windows.
	Reach int `json:"reach"`
	// About narrows a {question} to the {subject} of a list's row.
	About string `json:"about"`

	Choice Deciding `json:"choice"`
	YesNo  Deciding `json:"yes_no"`
	Score  Deciding `json:"score"`
	Labels Deciding `json:"labels"`
	// Flag, if it has a Prompt, serves a boolean that has only a name: the name is judged as a label would be. A model
	// that is too small to answer yes or no can still do that.
	Flag    Deciding `json:"flag"`
	Letters Letters  `json:"letters"`
	// Yes, No and Absent word those outcomes for the likelihood readout.
	Yes    string `json:"yes"`
	No     string `json:"no"`
	Absent string `json:"absent"`

	Extract  Pointing `json:"extract"`
	List     Pointing `json:"list"`
	Generate Writing  `json:"generate"`
}

// Asking words a field's question and puts it in a prompt that ends where the answer begins.
type Asking struct {
	// Asked serves a {description} that is a question, Described any other, and Named a field with only its {name}.
	Asked     string `json:"asked"`
	Described string `json:"described"`
	Named     string `json:"named"`
	// Unnamed serves a field with neither.
	Unnamed string `json:"unnamed"`
	// Prompt has the {question} and may have an {opening}: Opening, which starts the answer with the field's {name},
	// or AskedOpening if the description is a question or there is no name.
	Prompt       string `json:"prompt"`
	Opening      string `json:"opening"`
	AskedOpening string `json:"asked_opening"`
}

// Deciding is one kind of decision.
type Deciding struct {
	Asking
	// Lettered, if set, is the prompt for up to Letters.Most options, with {question}, {options}, {labels} and
	// {noun}. Its question is the description as it stands, or else Named.
	Lettered string `json:"lettered"`
	// Answer words an {option} for the likelihood readout, and Glossed an {option} with a {description}.
	Answer  string `json:"answer"`
	Glossed string `json:"glossed"`
	// An option scores (its log-probability - Contrast · that after a blank context) / Temperature, and Bias is
	// added for yes, for a label, or for absence.
	Contrast    float64 `json:"contrast"`
	Temperature float64 `json:"temperature"`
	Bias        float64 `json:"bias"`
}

// Letters words a list of lettered options.
type Letters struct {
	Most int `json:"most"`
	// Line has {label} and {option}, and Glossed a {description} as well.
	Line      string `json:"line"`
	Glossed   string `json:"glossed"`
	Separator string `json:"separator"`
	// Level names a score's level by its {index} or {value}.
	Level string `json:"level"`
	// YesMeans and NoMeans describe outcomes that the schema does not.
	YesMeans string `json:"yes_means"`
	NoMeans  string `json:"no_means"`
}

// Pointing is how spans are copied.
type Pointing struct {
	Asking
	// Lead comes before a span's text, and any of Stops, each one token, ends it.
	Lead  string   `json:"lead"`
	Stops []string `json:"stops"`
	// Between comes between the rows of a list.
	Between string `json:"between"`
	// Nothing lists what the model would begin with if there were no span to give.
	Nothing []string `json:"nothing"`
	// Starts is how many of the likeliest beginnings are followed up.
	Starts int `json:"starts"`
	// Presence gives the log-odds that there is a value, and More that a list has another row.
	Presence Odds `json:"presence"`
	More     Odds `json:"more"`
	// Typed replaces Presence for a kind of typed value, such as "date", and under "other" for the rest.
	Typed map[string]Odds `json:"typed"`
}

// Odds weighs the log-probabilities of the best span and of giving none, and how far the text uses the field's own
// words, from 0 to 1.
type Odds struct {
	Bias    float64 `json:"bias"`
	Span    float64 `json:"span"`
	Nothing float64 `json:"nothing"`
	Named   float64 `json:"named"`
}

// Writing is how text is generated. Its Prompt also has {answers}.
type Writing struct {
	Asking
	// Answer is one line of {answers}, with {name} and {value}.
	Answer string `json:"answer"`
	// Item opens the item of a list that has this {number}.
	Item string `json:"item"`
	// Ends lists the control tokens that end a text.
	Ends []string `json:"ends"`
}

//go:embed formats/*.json
var formats embed.FS

// Names lists the built-in formats.
func Names() (names []string) {
	files, _ := formats.ReadDir("formats") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".json"))
	}
	return names
}

// Pick names the format for a checkpoint.
func Pick(checkpoint string, recurrent bool) string {
	switch {
	case strings.Contains(strings.ToLower(checkpoint), "onejev"):
		return "onejev"
	case recurrent:
		return "qwen3.5"
	}
	return "smollm2"
}

// Load gives a built-in format, or reads one from a .json file.
func Load(name string) (*Format, error) {
	data, err := formats.ReadFile("formats/" + name + ".json")
	if strings.HasSuffix(name, ".json") {
		if data, err = os.ReadFile(name); err != nil {
			return nil, fmt.Errorf("prompt format: %w", err)
		}
	} else if err != nil {
		return nil, fmt.Errorf("there is no prompt format %q; use %s, or a .json file", name, strings.Join(Names(), ", "))
	}
	decode := func(into *Format) error {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		return decoder.Decode(into)
	}
	format := &Format{}
	if err := decode(format); err != nil {
		return nil, fmt.Errorf("prompt format %s: %w", name, err)
	}
	if format.Extends != "" {
		if format, err = Load(strings.TrimSuffix(format.Extends, ".json")); err == nil {
			err = decode(format)
		}
	} else if strings.HasSuffix(name, ".json") {
		err = fmt.Errorf("prompt format %s: \"extends\" must name one of %s", name, strings.Join(Names(), ", "))
	}
	return format, err
}
