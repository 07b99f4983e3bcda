package schematest

import (
	"bytes"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

type ecmaScript struct{ *regexp2.Regexp }

func (e ecmaScript) MatchString(s string) bool {
	matches, err := e.Regexp.MatchString(s)
	return matches && err == nil
}

// Validator builds a check of values that shares no code with deg, with formats asserted.
func Validator(source []byte) (func(value []byte) error, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		expression, err := regexp2.Compile(source, regexp2.ECMAScript)
		return ecmaScript{expression}, err
	})
	if err := compiler.AddResource("test:///schema.json", document); err != nil {
		return nil, err
	}
	check, err := compiler.Compile("test:///schema.json")
	return func(value []byte) error {
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
		if err != nil {
			return err
		}
		return check.Validate(instance)
	}, err
}
