package tool

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// Compiling takes time by the square of a schema's parts, and of its depth.
	maxSchemaParts = 5000
	maxSchemaDepth = 100
	// maxSteps bounds memory, since each step may keep an error.
	maxSteps    = 300_000
	checkWithin = 3 * time.Second
	// maxPattern is in bytes, each of which may compile to a hundred instructions.
	maxPattern = 1000
)

var (
	errSchemaTooLarge = errors.New("it has over 5,000 parts, or over 100 levels")
	errSchemaTooSlow  = errors.New("checking these arguments against it takes too long")
)

// effort bounds one check against a stranger's schema, in which sixty references can make 2^60 paths.
// The library cannot be cancelled, so its hooks panic with errSchemaTooSlow.
type effort struct {
	steps    int
	deadline time.Time
	// guess stands in for the patterns that we cannot run, and guessed says that one was needed.
	guess, guessed bool
}

func (e *effort) spend(steps int) {
	e.steps += steps
	if e.steps > maxSteps || time.Now().After(e.deadline) {
		panic(errSchemaTooSlow)
	}
}

// watch has a compiler collect its schemas. The result, called after compiling, makes each visit to one cost steps.
func (e *effort) watch(compiler *jsonschema.Compiler) (meter func()) {
	var schemas []*jsonschema.Schema
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) { return &pattern{effort: e, source: source}, nil })
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(
		&jsonschema.Vocabulary{URL: "tool:effort", Compile: func(at *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
			e.spend(0)
			schemas = append(schemas, at.Enqueue(nil))
			return nil, nil
		}},
	)
	return func() {
		for _, schema := range schemas {
			e.meter(schema)
		}
	}
}

// meter uses format, the one hook that runs before a schema's children do. It pays for those, which may fail before theirs.
func (e *effort) meter(schema *jsonschema.Schema) {
	own := schema.Format
	steps := 1 + len(schema.AllOf) + len(schema.AnyOf) + len(schema.OneOf)
	schema.Format = &jsonschema.Format{Validate: func(value any) error {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		e.spend(steps + len(fields) + len(items))
		if own == nil {
			return nil
		}
		return own.Validate(value)
	}}
	if own != nil {
		schema.Format.Name = own.Name
	}
}

// pattern compiles when it is needed, and only a small one is kept.
type pattern struct {
	*effort
	source   string
	compiled *regexp.Regexp
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(text string) bool {
	p.spend(1)
	compiled := p.compiled
	if compiled == nil && len(p.source) <= maxPattern {
		compiled, _ = regexp.Compile(p.source) // Go has no look-ahead, which schemas for e-mail often use
	}
	if compiled == nil {
		p.guessed = true
		return p.guess
	}
	if !strings.Contains(p.source, "{") {
		p.compiled = compiled
	}
	return compiled.MatchReader(meteredText{strings.NewReader(text), p.effort})
}

type meteredText struct {
	*strings.Reader
	*effort
}

func (m meteredText) ReadRune() (rune, int, error) {
	m.spend(0)
	return m.Reader.ReadRune()
}

// parts counts what could be a schema, and makes a document that is too deep too large.
func parts(value any, depth int) (count int) {
	if depth > maxSchemaDepth {
		return maxSchemaParts + 1
	}
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			count += parts(field, depth+1)
		}
		count++
	case []any:
		for _, item := range value {
			count += parts(item, depth+1)
		}
	case bool:
		count++
	}
	return count
}
