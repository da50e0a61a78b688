package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachValueReachesSAMWhole(t *testing.T) {
	given, others, err := takeParameters([]string{
		"--debug", "--parameter-overrides", "Blank=", `Json={"key": "a b"}`, "Pem=-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n",
		`One=a\ b Quoted="c d=\"e\"" Single='f g'`, "ParameterKey=Long,ParameterValue=h i", "--tags", "team=desk",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"--debug", "--tags", "team=desk"}, others)
	assert.Equal(t, []string{
		"--parameter-overrides", `Blank=""`, `Json="{\"key\": \"a b\"}"`, `Long="h i"`, `One="a b"`,
		"Pem=\"-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\"", `Quoted="c d=\"e\""`, `Single="f g"`,
	}, given.args())
	assert.Empty(t, parameters{}.args())
}

func TestAParameterThatSAMWouldLoseIsRefused(t *testing.T) {
	_, _, err := takeParameters([]string{"--parameter-overrides", "AllowedEmails=a@example.com", "b@example.com"})
	assert.ErrorContains(t, err, "Put quotes around")
	_, _, err = takeParameters([]string{`--parameter-overrides=FactoryToken=secret\`})
	assert.ErrorContains(t, err, "cannot carry FactoryToken")

	const template = "../../template.yaml"
	assert.NoError(t, parameters{"AlarmEmail": "", "AllowedEmails": ""}.checkNames(template))
	assert.ErrorContains(t, parameters{"AllowedEmail": ""}.checkNames(template), "no parameter AllowedEmail.")
}
