package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
)

func TestUpEndsWithOneLinkWhoseSessionSurvivesARestart(t *testing.T) {
	m := newMachine(t)
	up, address := m.startGateway("up")
	code := up.Prints(rig.SignInLinkPattern + `&next=latest\n`)
	assert.Regexp(t, `(?s)Ready\..*█.*\n`+address+`/#/sign-in\S+\n$`, up.Stdout.String())
	assert.Equal(t, 1, strings.Count(up.All(), "sign-in?code="))
	assert.NotContains(t, up.All(), "VAPID")
	browser := rig.Caller{T: t, URL: address}.SignIn(code)
	assert.NotContains(t, browser.NewCredentials(), browser.ID, "the first sign-in is no news")

	second := browser.SignIn(m.start(append([]string{"token", "link"}, m.platformFlags...)...).Exits(0).Prints(rig.SignInLinkPattern))
	assert.Contains(t, browser.NewCredentials(), second.ID)
	up.Kill()
	serve, address := m.startGateway("serve")
	browser.URL = address
	browser.Get("/v1/session").Is(200)
	assert.NotContains(t, serve.All(), "sign-in", "someone is signed in")
}

func TestUpPrintsItsLinkWhileT3IsAway(t *testing.T) {
	m := newMachine(t)
	t3, _ := m.startT3(2)
	m.installT3Command()
	up, _ := m.startGateway("up")
	up.Prints(`Ready\.`)
	up.Kill()
	t3.Kill()

	up, address := m.startGateway("up")
	rig.Caller{T: t, URL: address}.SignIn(up.Prints(rig.SignInLinkPattern))
	assert.NotContains(t, up.All(), "Ready.")
	m.startT3(2)
	up.Prints(`Ready\.`)
	assert.Equal(t, 1, strings.Count(up.All(), "sign-in?code="))
}

func TestServePrintsALinkUntilSomeoneSignsIn(t *testing.T) {
	m := newMachine(t)
	serve, _ := m.startGateway("serve")
	serve.Prints(rig.SignInLinkPattern + `\n`)
	serve.Kill()
	made := m.start(append([]string{"token", "link", "--json"}, m.platformFlags...)...).Exits(0).Stdout.String()
	assert.Equal(t, "http://127.0.0.1:3996/#/sign-in?code="+gjson.Get(made, "code").String(), gjson.Get(made, "url").String())

	serve, address := m.startGateway("serve")
	serve.Prints(rig.SignInLinkPattern)
	rig.Caller{T: t, URL: address}.SignIn(gjson.Get(made, "code").String())
}
