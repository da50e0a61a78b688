package table_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

type stored struct {
	Text     string            `json:"text"`
	Optional wire.String       `json:"optional"`
	ByName   map[string]string `json:"byName"`
	Raw      json.RawMessage   `json:"raw"`
	Any      any               `json:"any"`
}

func FuzzARecordDecodesAsTheStandardLibraryHasIt(f *testing.F) {
	f.Add("a \"b\" \u2028 \xff 说明", `{"a":[1.5,null,"\ud83d\ude00\ud83d"]}`)
	f.Fuzz(func(t *testing.T, text, raw string) {
		var value any
		if json.Unmarshal([]byte(raw), &value) != nil {
			return
		}
		data, err := wire.Encode(stored{text, wire.String(text), map[string]string{text: text}, json.RawMessage(raw), json.RawMessage(raw)})
		require.NoError(t, err)
		var want stored
		if json.Unmarshal(data, &want) != nil {
			return // it nests too deep
		}
		got, err := table.Decode[stored](table.Item{Data: data})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}
