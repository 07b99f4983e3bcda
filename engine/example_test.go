package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"golang.org/x/sync/errgroup"

	"deg/engine"
	"deg/engine/model/synthetic"
	"deg/schema"
)

// tinyModel writes a checkpoint with random weights, so that the examples need no download. They print only what
// does not depend on the weights. A program would name a real model, such as "HuggingFaceTB/SmolLM2-135M-Instruct".
func tinyModel() (folder string) {
	folder, err := os.MkdirTemp("", "deg")
	if err = errors.Join(err, synthetic.Write(folder, synthetic.TinyLlama)); err != nil {
		log.Fatal(err)
	}
	return folder
}

// setUp does what the package's example starts with.
func setUp(jsonSchema string) (*engine.Engine, *schema.Plan) {
	folder := tinyModel()
	defer os.RemoveAll(folder)
	e, openErr := engine.Open(context.Background(), engine.Config{Model: folder, Threads: 1})
	plan, err := schema.Compile([]byte(jsonSchema))
	if err = errors.Join(openErr, err); err != nil {
		log.Fatal(err)
	}
	return e, plan
}

const orderSchema = `{"properties": {"order": {"type": "string", "pattern": "^[A-Z]{2}-\\d{4}$"}}, "required": ["order"]}`

// Load a model once, compile each schema once, and fill it from any number of texts.
func Example() {
	ctx, folder := context.Background(), tinyModel()
	defer os.RemoveAll(folder)
	e, err := engine.Open(ctx, engine.Config{Model: folder})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()
	plan, err := schema.Compile([]byte(`{
		"properties": {"order": {"type": "string", "pattern": "^[A-Z]{2}-\\d{4}$"}, "urgent": {"type": "boolean"}},
		"required": ["order", "urgent"]}`))
	if err != nil {
		log.Fatal(err)
	}

	text := "Café order AB-1234 was charged twice."
	// With offsets in bytes, a span slices a Go string.
	reply, err := e.Fill(ctx, engine.Request{Text: schema.NewText(text), Plan: plan, Options: schema.Options{OffsetUnit: schema.Bytes}})
	if err != nil {
		log.Fatal(err)
	}
	var ticket struct {
		Order  string
		Urgent bool
	}
	if err := json.Unmarshal(reply.Value, &ticket); err != nil {
		log.Fatal(err)
	}
	fmt.Println(ticket.Order)
	for _, entry := range reply.Entries {
		if entry.Span != nil {
			fmt.Println(entry.Pointer, "was copied from", text[entry.Span.Start:entry.Span.End])
		} else {
			fmt.Println(entry.Pointer, "has", len(entry.Probabilities), "probabilities")
		}
	}
	// Output:
	// AB-1234
	// /order was copied from AB-1234
	// /urgent has 2 probabilities
}

// An answer under its floor is null where the schema allows that. Elsewhere it is kept, and only its entry says that
// it abstained.
func ExampleEngine_Fill_abstaining() {
	e, plan := setUp(`{"properties": {"desk": {"enum": ["billing", "sales", null]}}, "required": ["desk"]}`)
	defer e.Close()

	options := schema.Options{MinConfidence: &schema.Floors{Default: new(0.99)}}
	reply, err := e.Fill(context.Background(), engine.Request{Text: schema.NewText("Hello?"), Plan: plan, Options: options})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(reply.Value), reply.Entries[0].Abstained)
	// Output: {"desk":null} true
}

// What is wrong with a schema, a text or an option is a *schema.Error, which names the place.
func ExampleEngine_Fill_errors() {
	e, plan := setUp(orderSchema)
	defer e.Close()

	_, err := e.Fill(context.Background(), engine.Request{Text: schema.NewText("Thanks!"), Plan: plan})
	if refusal, ok := errors.AsType[*schema.Error](err); ok {
		fmt.Println(refusal.Code, refusal.Pointer)
	}
	// Output: unfillable /order
}

// Calls that run at once share passes through the weights, which is how to batch.
func ExampleEngine_Fill_concurrently() {
	e, plan := setUp(orderSchema)
	defer e.Close()

	texts := []string{"Where is AB-1234?", "Cancel CD-5678.", "EF-9012 came broken."}
	replies := make([]*engine.Reply, len(texts))
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(16)
	for i, text := range texts {
		group.Go(func() (err error) {
			replies[i], err = e.Fill(ctx, engine.Request{Text: schema.NewText(text), Plan: plan})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
	for _, reply := range replies {
		fmt.Println(string(reply.Value))
	}
	// Output:
	// {"order":"AB-1234"}
	// {"order":"CD-5678"}
	// {"order":"EF-9012"}
}

// Prepare gives a request's cost before the model runs, so that a program can queue it or turn it away.
func ExampleEngine_Prepare() {
	e, plan := setUp(orderSchema)
	defer e.Close()

	text, err := schema.ParseText([]byte(`{"subject": "Late again", "body": "Where is AB-1234?"}`))
	if err != nil {
		log.Fatal(err)
	}
	job, err := e.Prepare(engine.Request{Text: text, Plan: plan})
	if err != nil {
		log.Fatal(err)
	}
	if job.Cost.Work > 10_000 {
		log.Fatal("over budget")
	}
	reply, err := e.Run(context.Background(), job)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(reply.Value), "from", *reply.Entries[0].Span.Source)
	// Output: {"order":"AB-1234"} from /body
}
