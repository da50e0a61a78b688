package environment

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var now = wire.At(time.Unix(1e9, 0))

func linked() Environment {
	return Environment{ConnectorID: "connector", Link: Link{ConnectionID: "second", Generation: 2, LastSeenAt: now}}
}

func TestPresenceIsALease(t *testing.T) {
	closed, _ := linked().Disconnect("second", "closed", now.Plus(time.Minute))
	olderClosed, _ := linked().Disconnect("first", "closed", now)
	for name, test := range map[string]struct {
		env          Environment
		after        time.Duration
		online, away bool
	}{
		"to its last moment":     {linked(), 90 * time.Second, true, false},
		"silent for longer":      {linked(), 91 * time.Second, false, true},
		"renewed":                {linked().Seen(now.Plus(time.Minute)), 91 * time.Second, true, false},
		"between two sockets":    {closed, 150 * time.Second, false, false},
		"closed for longer":      {closed, 151 * time.Second, false, true},
		"an older socket closed": {olderClosed, 0, true, false},
		"revoked":                {linked().Assign("", now), 0, false, true},
	} {
		at := now.Plus(test.after)
		assert.Equal(t, []bool{test.online, test.away}, []bool{test.env.Online(at), test.env.Away(at)}, name)
	}
}

func TestTheHighestGenerationIsTheLink(t *testing.T) {
	for _, test := range []struct {
		greeting Connection
		link     string
	}{
		{Connection{ID: "first", Grant: Grant{Generation: 1}}, "second"},
		{Connection{ID: "second", Grant: Grant{Generation: 2}}, "second"},
		{Connection{ID: "twin", Grant: Grant{Generation: 2}}, "second"},
		{Connection{ID: "third", Grant: Grant{Generation: 3}}, "third"},
	} {
		env, welcome := linked().Greet(test.greeting, protocol.Hello{}, now)
		assert.Equal(t, test.link, env.Link.ConnectionID, test.greeting.ID)
		assert.Equal(t, test.link == test.greeting.ID, welcome, test.greeting.ID)
	}
}

func TestWhichSecretsWorkInARotation(t *testing.T) {
	begun, _ := Connector{SecretHash: "old"}.BeginRotation("session", "key", now)
	completed, _ := begun.CompleteRotation(linked(), now)
	for name, test := range map[string]struct {
		connector Connector
		after     time.Duration
		old, next bool
	}{
		"begun":     {begun, 0, true, true},
		"lapsed":    {begun, 10 * time.Minute, true, false},
		"completed": {completed, time.Hour, false, true},
	} {
		accepts := func(hash string) bool { return test.connector.Accepts(hash, now.Plus(test.after)) }
		assert.Equal(t, []bool{test.old, test.next, false}, []bool{accepts("old"), accepts(begun.Rotation.SecretHash), accepts("")}, name)
	}
}
