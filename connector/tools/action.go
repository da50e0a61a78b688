package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

var (
	actionName  = lazy.Regexp(`^[A-Za-z0-9][\w.-]{0,63}$`)
	placeholder = lazy.Regexp(`\{([A-Za-z_]\w*)\}`)
)

// Action is one fixed use of a program.
type Action struct {
	Name           string          `json:"name"`
	Title          string          `json:"title,omitempty"`
	Description    string          `json:"description,omitempty"`
	ReadOnly       bool            `json:"readOnly,omitempty"`
	RequiredScopes []string        `json:"requiredScopes,omitempty"`
	InputSchema    json.RawMessage `json:"inputSchema,omitempty"`
	// Args may each hold one {field} of the input. Stdin names a field.
	Args  []string `json:"args"`
	Stdin string   `json:"stdin,omitempty"`
}

// slot is an argument with a place for a field.
type slot struct{ before, field, after string }

func slotIn(arg string) (slot, bool) {
	at := placeholder().FindStringSubmatchIndex(arg)
	if at == nil {
		return slot{}, false
	}
	return slot{arg[:at[0]], arg[at[2]:at[3]], arg[at[1]:]}, true
}

// flagged is the form --flag={field}, which can be left out or repeated without moving any other argument.
func (s slot) flagged() bool {
	return strings.HasPrefix(s.before, "-") && strings.Contains(s.before, "=")
}

func (a Action) schemaText() json.RawMessage {
	if a.InputSchema == nil {
		return json.RawMessage(`{"type":"object"}`)
	}
	return a.InputSchema
}

func (a Action) schema() (*jsonschema.Schema, error) {
	const name = "action:input"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(a.schemaText()))
	if err != nil {
		return nil, err
	}
	if fields, _ := document.(map[string]any); fields["type"] != "object" {
		return nil, errors.New(`its type must be "object"`)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // by default a reference could name a file
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

func (a Action) check() error {
	if !actionName().MatchString(a.Name) {
		return errors.New("its name must be at most 64 letters, digits, dots, dashes and underscores")
	}
	schema, err := a.schema()
	if err != nil {
		return fmt.Errorf("inputSchema: %w", err)
	}
	if a.Stdin != "" && schema.Properties[a.Stdin] == nil {
		return fmt.Errorf("stdin names %s, which inputSchema does not have", a.Stdin)
	}
	for _, arg := range a.Args {
		switch s, found := slotIn(arg); {
		case !found:
		case schema.Properties[s.field] == nil:
			return fmt.Errorf("inputSchema has no %s", s.field)
		case placeholder().MatchString(s.after):
			return fmt.Errorf("an argument may hold one field, and that with {%s} has more", s.field)
		case s.flagged():
		case strings.HasPrefix(s.before, "-"):
			return fmt.Errorf("{%s} could choose a flag. Write it as --flag={%[1]s}", s.field)
		case !slices.Contains(schema.Required, s.field):
			return fmt.Errorf("{%s} must be required, or be written as --flag={%[1]s}", s.field)
		}
	}
	return nil
}

// definition changes with what the action runs, so that an edit loses its grant.
func (a Action) definition(s Source) protocol.Tool {
	revision := protocol.Key(slices.Concat([]string{s.Command, s.Folder, a.Stdin}, s.Args, a.Args)...)
	return protocol.Tool{
		Name: a.Name, Title: a.Title, Description: a.Description, InputSchema: a.schemaText(), ReadOnly: a.ReadOnly,
		RequiredScopes: a.RequiredScopes, Meta: fmt.Appendf(nil, `{"agent-controller/revision":%q}`, revision),
	}
}

// fill checks the input, which the machine does not leave to the gateway, and puts it in its places.
func (a Action) fill(arguments json.RawMessage) (args []string, stdin string, err error) {
	input, err := a.read(arguments)
	if err != nil {
		return nil, "", err
	}
	for _, arg := range a.Args {
		s, found := slotIn(arg)
		if !found {
			args = append(args, arg)
			continue
		}
		values, many := input[s.field].([]any)
		if !s.flagged() || (!many && input[s.field] != nil) {
			values = []any{input[s.field]}
		}
		for _, value := range values {
			filled, err := s.fill(value)
			if err != nil {
				return nil, "", err
			}
			args = append(args, filled)
		}
	}
	if a.Stdin != "" {
		stdin, _ = input[a.Stdin].(string)
	}
	return args, stdin, nil
}

func (a Action) read(arguments json.RawMessage) (map[string]any, error) {
	input := map[string]any{}
	if len(arguments) > 0 {
		exact := json.NewDecoder(bytes.NewReader(arguments))
		exact.UseNumber() // the program wants them digit for digit
		if exact.Decode(&input) != nil {
			return nil, errors.New("they must be an object")
		}
	}
	schema, err := a.schema()
	if err != nil {
		return nil, err
	}
	return input, schema.Validate(input)
}

func (s slot) fill(value any) (string, error) {
	switch value.(type) {
	case string, json.Number, bool:
	default:
		return "", fmt.Errorf("%s must be a text, a number or a boolean", s.field)
	}
	filled := s.before + fmt.Sprint(value) + s.after
	switch {
	case strings.ContainsRune(filled, 0):
		return "", fmt.Errorf("%s must not hold a NUL", s.field)
	case s.before == "" && (strings.HasPrefix(filled, "-") || strings.HasPrefix(filled, "@")): // many programs read more flags from @file
		return "", fmt.Errorf("%s must not start with - or @", s.field)
	}
	return filled, nil
}
