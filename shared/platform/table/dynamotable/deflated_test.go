package dynamotable

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnItemThatTheFirstReleaseDeflatedIsReadAndWrittenPlain(t *testing.T) {
	record := `{"id":"cmd_1","userId":"user_1","intent":{"type":"agent_prompt","text":"` + strings.Repeat("Fix it. ", 200) +
		`","source":"device"},"connectorId":"ctr_1","status":"completed"}`
	deflated, err := base64.StdEncoding.DecodeString("QioqDDHKCkPiM7hbZoVCZomewig9So/So/QoPUqTQmNvIGIOeBsqYW021gICAAD//w==")
	require.NoError(t, err)

	item := decodeItem(attributes{"pk": text("cmd_1"), "sk": text("self"), "ver": text("1"), "zip": &types.AttributeValueMemberB{Value: deflated}})
	assert.Equal(t, record, string(item.Data))
	assert.Equal(t, attributes{"pk": text("cmd_1"), "sk": text("self"), "ver": text("2"), "doc": text(record)}, encodeItem(item, "2"))
}

func TestTheDictionaryIsTheFirstReleases(t *testing.T) {
	assert.Equal(t, "a1ddc8bdd2f41062ed35b59c76740233b34084057acd1848708a8092d2363cf2", fmt.Sprintf("%x", sha256.Sum256([]byte(dictionary))))
}
