package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol/clip"
)

// Codes of CheckArguments' refusals, whose messages quote the provider's schema.
const (
	InvalidSchema    = "invalid_schema"
	InvalidArguments = "invalid_arguments"
)

const (
	maxComplaint = 1000
	maxCauses    = 10
)

// CheckArguments holds canonical arguments to a tool's schema.
func (e Entry) CheckArguments(arguments json.RawMessage) (refusal error) {
	if len(e.InputSchema) == 0 || string(e.InputSchema) == "null" {
		return nil
	}
	unusable := func(err error) error {
		return fault.New(fault.Unprocessable, InvalidSchema, "The provider's schema for this tool cannot be used: %s", complaint(err))
	}
	defer func() {
		if stop := recover(); stop != nil {
			refusal = unusable(fmt.Errorf("%v", stop))
		}
	}()
	work := &effort{deadline: time.Now().Add(checkWithin), guess: true}
	schema, err := compile(e.InputSchema, work)
	if err != nil {
		return unusable(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if err == nil {
		err = schema.Validate(value)
	}
	// A pattern that we cannot run may as well be one that must not match.
	work.guess = false
	if err == nil || (work.guessed && schema.Validate(value) == nil) {
		return nil
	}
	return fault.New(fault.Invalid, InvalidArguments, "The arguments do not fit the tool's schema: %s", complaint(err))
}

func compile(text json.RawMessage, work *effort) (*jsonschema.Schema, error) {
	const name = "tool:input"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	if parts(document, 0) > maxSchemaParts {
		return nil, errSchemaTooLarge
	}
	compiler := jsonschema.NewCompiler()
	// By default a reference could name one of our files.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	defer work.watch(compiler)()
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

// complaint words only the first causes. There may be thousands, each of which quotes the schema.
func complaint(err error) string {
	if malformed, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = malformed.Err
	}
	var causes []string
	var gather func(*jsonschema.ValidationError)
	gather = func(failure *jsonschema.ValidationError) {
		for _, cause := range failure.Causes {
			gather(cause)
		}
		if len(failure.Causes) == 0 && len(causes) < maxCauses {
			causes = append(causes, failure.Error())
		}
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		gather(failure)
	} else {
		causes = []string{err.Error()}
	}
	text, _ := clip.Line(strings.Join(causes, "; "), maxComplaint)
	return text
}
