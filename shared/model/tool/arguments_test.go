package tool_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// spellings draws one JSON value, written plainly and written with other spaces, escapes and order of keys.
func spellings(t *rapid.T, kind, depth int) (plain, other string) {
	text := func(s string) (string, string) {
		quoted, _ := json.Marshal(s)
		return string(quoted), strings.NewReplacer("/", `\/`, `\u003c`, "<", `\u2028`, "\u2028", "é", `\u00e9`).Replace(string(quoted))
	}
	words := rapid.StringOfN(rapid.RuneFrom([]rune("aA</é\u2028\"\n😀")), 0, 3, -1)
	switch kind {
	case 0:
		return text(words.Draw(t, "text"))
	case 1:
		plain = rapid.SampledFrom([]string{"null", "true", "-0", "1.50", "1e300", "9007199254740993"}).Draw(t, "literal")
		return plain, " " + plain + "\r\n"
	}
	var plains, others []string
	for _, key := range rapid.SliceOfNDistinct(words, 0, 3, rapid.ID).Draw(t, "keys") {
		value, otherValue := spellings(t, rapid.IntRange(0, min(depth, 3)).Draw(t, "kind"), depth-1)
		if name, otherName := text(key); kind == 2 {
			plains, others = append(plains, name+":"+value), append([]string{otherName + " : " + otherValue}, others...)
		} else {
			plains, others = append(plains, value), append(others, otherValue)
		}
	}
	brackets := map[int]string{2: "{%s}", 3: "[%s]"}[kind]
	return fmt.Sprintf(brackets, strings.Join(plains, ",")), fmt.Sprintf(brackets, strings.Join(others, ",\t"))
}

func TestArgumentsHaveOneSpellingThatOutlastsTheirCard(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		plain, other := spellings(t, 2, 3)
		canonical, err := tool.Canonical(json.RawMessage(plain))
		require.NoError(t, err)
		assert.JSONEq(t, plain, string(canonical))
		assert.Equal(t, strings.Count(plain, "9007199254740993"), strings.Count(string(canonical), "9007199254740993"))
		for _, same := range []string{other, string(canonical)} {
			again, _ := tool.Canonical(json.RawMessage(same))
			assert.Equal(t, string(canonical), string(again))
		}
		var card tool.Card
		stored, _ := wire.Encode(tool.Card{Approval: tool.Approval{Arguments: canonical}})
		require.NoError(t, json.Unmarshal(stored, &card))
		assert.Equal(t, string(canonical), string(card.Approval.Arguments))
	})
}

// verdict is a refusal's code, or nothing.
func verdict(schema, arguments string) string {
	canonical, err := tool.Canonical(json.RawMessage(arguments))
	if err == nil {
		err = tool.Entry{Tool: protocol.Tool{InputSchema: json.RawMessage(schema)}}.CheckArguments(canonical)
	}
	if refusal, refused := fault.As(err); refused {
		return refusal.Code
	}
	return ""
}

// doubling has 2^60 paths, each of which ends in leaf.
func doubling(draft, keyword, leaf string) string {
	levels := []string{`"d60":` + leaf}
	for i := range 60 {
		levels = append(levels, fmt.Sprintf(`"d%d":{%q:[{"$ref":"#/definitions/d%[3]d"},{"$ref":"#/definitions/d%[3]d"}]}`, i, keyword, i+1))
	}
	return `{"$schema":"` + draft + `","allOf":[{"$ref":"#/definitions/d0"}],"definitions":{` + strings.Join(levels, ",") + `}}`
}

func TestNoSchemaHoldsTheGatewayUp(t *testing.T) {
	const old, current = "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"
	long := `{"a":"` + strings.Repeat("a", 60_000) + `"}`
	for name, schema := range map[string]string{
		"references that multiply": doubling(current, "allOf", `{}`),
		"and fail":                 doubling(old, "anyOf", `{"type":"string"}`),
		"too many parts":           `{"allOf":[` + strings.Repeat(`{},`, 50_000) + `true]}`,
		"too deep":                 strings.Repeat(`{"not":`, 900) + `{}` + strings.Repeat(`}`, 900),
		"a slow pattern":           `{"properties":{"a":{"pattern":"` + strings.Repeat("a{0,999}", 100) + `b"}}}`,
	} {
		assert.Equal(t, "invalid_schema", verdict(schema, long), name)
	}
	numbers := `{"properties":{"a":{"items":{"anyOf":[{"type":"null"},{"type":"integer","minimum":0}]}}}}`
	assert.Empty(t, verdict(numbers, `{"a":[`+strings.Repeat("1,", 30_000)+`1]}`), "the largest arguments are still checked")
	assert.Equal(t, "invalid_arguments", verdict(numbers, `{"a":[`+strings.Repeat("1,", 30_000)+`-1]}`))
	assert.Equal(t, "invalid_request", verdict(`{"properties":{"a":{"minimum":0}}}`, `{"a":1e9999999}`))
	assert.Equal(t, "invalid_arguments", verdict(`{"$schema":"`+old+`","properties":{"a":{"format":"email"}}}`, `{"a":"nobody"}`))
}

func TestAPatternThatGoLacksRefusesNothing(t *testing.T) {
	for _, schema := range []string{
		`{"properties":{"a":{"pattern":"^(?!x)"}}}`,
		`{"properties":{"a":{"not":{"pattern":"^(?=x)"}}}}`,
		`{"patternProperties":{"^(?=x)":{"type":"integer"}}}`,
	} {
		assert.Empty(t, verdict(schema, `{"a":"b"}`), schema)
	}
	assert.Equal(t, "invalid_arguments", verdict(`{"required":["b"],"properties":{"a":{"pattern":"^(?!x)"}}}`, `{"a":"b"}`))
	assert.Equal(t, "invalid_arguments", verdict(`{"properties":{"a":{"pattern":"^x"}}}`, `{"a":"b"}`))
}
