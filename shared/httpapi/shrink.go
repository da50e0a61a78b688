package httpapi

import (
	"bytes"
	"encoding/json"
	"strings"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// shrink fits a JSON object in limit bytes by cutting its longest texts, and
// marks it truncated. Ids are never cut, since a device sends them back.
func shrink(body []byte, limit int) ([]byte, error) {
	for keep := limit / 2; len(body) > limit && keep > 0; keep = keep * 2 / 3 {
		var reply map[string]any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&reply); err != nil {
			return nil, err
		}
		cut(reply, keep)
		reply["truncated"] = true
		var err error
		if body, err = wire.Encode(reply); err != nil {
			return nil, err
		}
	}
	return body, nil
}

// cut shortens every text in value to keep bytes, and every list to as many items.
func cut(value any, keep int) any {
	switch v := value.(type) {
	case string:
		start, _ := clip.JSON(v, keep)
		return start
	case []any:
		v = v[:min(len(v), keep)]
		for i := range v {
			v[i] = cut(v[i], keep)
		}
		return v
	case map[string]any:
		if answers, err := wire.Encode(v["answers"]); err == nil && len(answers) > keep {
			delete(v, "answers") // its keys are long text too
		}
		for name, field := range v {
			if name != "id" && !strings.HasSuffix(name, "Id") {
				v[name] = cut(field, keep)
			}
		}
	}
	return value
}
