package teacher

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"deg/bench/target"
)

// Kind is a sort of question, by SystemOne's name for it.
type Kind string

// The kinds. The options of YesNo are no and yes, and those of Score are its levels, lowest first.
const (
	Choice Kind = "choice"
	YesNo  Kind = "noul"
	Score  Kind = "score"
)

// Ballot is a question as a blind voter sees it: with nothing that tells the expected answer.
type Ballot struct {
	Text, Question string
	Kind           Kind
	Options        []Option
}

// Option is one answer on a Ballot.
type Option struct{ Label, Description string }

func (o Option) String() string {
	if o.Description == "" {
		return o.Label
	}
	return o.Label + ": " + o.Description
}

const (
	// topLogprobs is the most that OpenAI, and vLLM by default, will give.
	topLogprobs = 20
	// leastLetterShare lets a model prefer to start with a word such as "Option". Below it the letters' shares are noise.
	leastLetterShare = 0.05
)

// Vote gives the probability of each of a ballot's options. A chat server is asked in the options' order and in its
// reverse, so that a liking for a place or a letter cancels out. It takes up to 20 options.
func (s *Session) Vote(ctx context.Context, c *Client, b Ballot) ([]float64, error) {
	if c.dialect == SystemOne {
		return s.systemOne(ctx, c, b)
	}
	forward, err := s.byLetter(ctx, c, b)
	if err != nil {
		return nil, err
	}
	b.Options = slices.Clone(b.Options)
	slices.Reverse(b.Options)
	backward, err := s.byLetter(ctx, c, b)
	if err != nil {
		return nil, err
	}
	for i := range forward {
		forward[i] = (forward[i] + backward[len(backward)-1-i]) / 2
	}
	return forward, nil
}

func (s *Session) byLetter(ctx context.Context, c *Client, b Ballot) ([]float64, error) {
	var options Object
	for i, option := range b.Options {
		options = options.With(string(rune('A'+i)), option.String())
	}
	said, err := s.chat(ctx, c, "Read the text and answer the question by choosing one of the options. Reply with the option's letter alone.",
		quoted(Pairs("text", b.Text, "question", b.Question, "options", options))+"\n\nWhich option is right? Reply with one letter.",
		// Some servers report probabilities after the temperature, which 1 leaves as they are.
		Pairs("temperature", 1, "max_tokens", 1, "logprobs", true, "top_logprobs", topLogprobs))
	if err != nil {
		return nil, err
	}
	if len(said.Logprobs.Content) == 0 || len(said.Logprobs.Content[0].Top) == 0 {
		return nil, fmt.Errorf("%w: %s gave no top_logprobs, which votes are read from; use a server that does, "+
			"and thinking=off for a reasoning model", NoLogprobs, c)
	}
	top := said.Logprobs.Content[0].Top
	shares := make([]float64, len(b.Options))
	for _, token := range top {
		letter := strings.Trim(token.Token, " \t\n(\"*.):▁Ġ")
		if i := slices.IndexFunc(options, func(m target.Member) bool { return m.Key == letter }); i >= 0 && token.Logprob != nil {
			shares[i] += math.Exp(min(0, *token.Logprob))
		}
	}
	if total := normalise(shares); total < leastLetterShare {
		return nil, fmt.Errorf("%w: %s gave the options' letters %.0f%% of its first token, and liked %.20q best; "+
			"a reasoning model needs thinking=off", NoLetter, c, 100*total, top[0].Token)
	}
	return shares, nil
}

func (s *Session) systemOne(ctx context.Context, c *Client, b Ballot) ([]float64, error) {
	question := target.Question{Type: string(b.Kind), Instructions: b.Question}
	var keys, levels []string
	var criteria Object
	for i, option := range b.Options {
		if b.Kind == Score {
			keys, levels = append(keys, strconv.Itoa(i)), append(levels, option.String())
		} else {
			keys, criteria = append(keys, option.Label), criteria.With(option.Label, option.Description)
		}
	}
	switch b.Kind {
	case Score:
		question.Criteria = levels
	case Choice:
		question.Criteria = criteria
	}
	reply, err := s.call(ctx, c, Pairs("state", b.Text, "questions", Pairs("vote", question)))
	if err != nil {
		return nil, err
	}
	const rounding = 0.05
	shares := target.Distribution(reply.Answers["vote"], question.Type, keys, rounding)
	if normalise(shares) == 0 {
		return nil, fmt.Errorf("%w: %s gave no probabilities for the options that sum to 1", Malformed, c)
	}
	return shares, nil
}

// normalise scales shares to sum to 1, and gives what they summed to.
func normalise(shares []float64) (total float64) {
	for _, share := range shares {
		total += share
	}
	for i := range shares {
		shares[i] /= total
	}
	return total
}
