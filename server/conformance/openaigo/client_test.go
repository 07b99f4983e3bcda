// Package openaigo tests the server at DEG_URL with OpenAI's Go SDK.
package openaigo

import (
	"errors"
	"os"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func TestClient(t *testing.T) {
	client := openai.NewClient(option.WithBaseURL(os.Getenv("DEG_URL")+"/v1"), option.WithAPIKey(os.Getenv("DEG_API_KEY")))
	ask := func(options ...option.RequestOption) (*openai.Decision, error) {
		return client.Decisions.New(t.Context(), openai.DecisionNewParams{
			Model: "gpt-6-luna", Input: openai.DecisionNewParamsInputUnion{OfString: openai.String("The lid is cracked.")},
			Questions: []openai.DecisionNewParamsQuestionUnion{
				{OfPredicate: &openai.DecisionNewParamsQuestionPredicate{
					Name: openai.String("damaged"), Instructions: openai.DecisionNewParamsQuestionPredicateInstructionsUnion{OfString: openai.String("Damaged?")},
				}},
				{OfChoice: &openai.DecisionNewParamsQuestionChoice{
					Instructions: openai.DecisionNewParamsQuestionChoiceInstructionsUnion{OfString: openai.String("Who takes it?")},
					Choices: []openai.DecisionNewParamsQuestionChoiceChoice{
						{Value: openai.DecisionNewParamsQuestionChoiceChoiceValueUnion{OfString: openai.String("returns")}},
						{Value: openai.DecisionNewParamsQuestionChoiceChoiceValueUnion{OfBool: openai.Bool(false)}},
					},
				}},
				{OfScore: &openai.DecisionNewParamsQuestionScore{
					Instructions: openai.DecisionNewParamsQuestionScoreInstructionsUnion{OfString: openai.String("How bad?")},
					Levels:       []openai.DecisionNewParamsQuestionScoreLevel{{Label: "mild"}, {Label: "severe"}},
				}},
			},
		}, options...)
	}

	reply, err := ask()
	if err != nil {
		t.Fatal(err)
	}
	predicate, choice, score := reply.Answers[0].AsPredicate(), reply.Answers[1].AsChoice(), reply.Answers[2].AsScore()
	if predicate.Name != "damaged" || predicate.Probability == 0 || choice.Probabilities[0].Value.OfString != "returns" ||
		score.Score != score.Probabilities[1].Probability || score.Probabilities[1].Label != "severe" || reply.Usage.TotalTokens == 0 {
		t.Errorf("got %s", reply.RawJSON())
	}
	if models, err := client.Models.List(t.Context()); err != nil || models.Data[0].ID != "deg-latest" {
		t.Errorf("got %v and %v", models, err)
	}

	busy := option.WithBaseURL(os.Getenv("DEG_BUSY_URL") + "/v1")
	for _, c := range []struct {
		options []option.RequestOption
		status  int
		code    string
	}{
		{[]option.RequestOption{option.WithJSONSet("questions", []any{})}, 400, "empty_array"},
		{[]option.RequestOption{option.WithAPIKey("wrong")}, 401, "invalid_api_key"},
		{[]option.RequestOption{option.WithJSONSet("model", "gpt-2")}, 404, "model_not_found"},
		{[]option.RequestOption{busy, option.WithMaxRetries(0)}, 429, "rate_limit_exceeded"},
	} {
		_, err := ask(c.options...)
		if refusal, ok := errors.AsType[*openai.Error](err); !ok || refusal.StatusCode != c.status || refusal.Code != c.code {
			t.Errorf("got %v, want %d %s", err, c.status, c.code)
		}
	}
	if _, err := ask(busy); err != nil {
		t.Errorf("a retry failed: %v", err)
	}
}
