package rig

import (
	"crypto/rand"
	"time"
)

const (
	OneDay            = 24 * time.Hour
	SignInLinkPattern = `(?m)^http\S+/#/sign-in\?code=([A-Z2-9-]{23})`
)

func (c Caller) LinkCode() string { return c.Post("/v1/sign-in-links", nil).Is(201).Text("code") }

func (c Caller) OpenLink(code string) Reply {
	return c.Post("/v1/sessions", Object{"code": code, "clientRequestId": rand.Text()})
}

// SignIn returns a browser with a new session.
func (c Caller) SignIn(code string) Caller {
	made := c.OpenLink(code).Is(201)
	c.ID = made.Text("token.id")
	return c.Bearer(made.Text("secret"))
}

func (c Caller) NewCredentials() []string {
	return c.Get("/v1/notifications").Is(200).Texts(`notifications.#(kind=="credential.created")#.credentialId`)
}

func (c Caller) NewSession() Caller {
	return c.SignIn(c.Post("/v1/sign-in-links", nil).Is(201).Text("code"))
}
