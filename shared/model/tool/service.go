// Package tool holds the services that agents can reach, who may use them, and the cards by which an agent asks.
package tool

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"
)

// Types of authentication.
const (
	AuthNone   = "none"
	AuthAPIKey = "api_key"
	AuthOAuth  = "oauth"
)

// Service is an entry of the catalogue.
type Service struct {
	Service     string   `json:"service" doc:"Its name in requests, such as linear."`
	Name        string   `json:"name"`
	Aliases     []string `json:"aliases,omitempty"`
	Description string   `json:"description"`
	Kind        string   `json:"kind" doc:"remote (an MCP server), aggregator or channel. Later releases may add kinds."`
	URL         string   `json:"url,omitempty" doc:"Absent where each customer has an address of their own."`
	// Auth has the usual type first.
	Auth []string `json:"auth" doc:"The types that it takes, the usual one first."`
	// KeyHeader is empty for Authorization: Bearer.
	KeyHeader string   `json:"keyHeader,omitempty"`
	Docs      string   `json:"docs" doc:"Where its maker gives the address."`
	Apps      []string `json:"apps,omitempty" doc:"For an aggregator, apps that its maker says it reaches."`
	// Via is for such an app, and lists its aggregators.
	Via []string `json:"-"`
}

// Kinds of service, and of connection.
const (
	Remote     = "remote"
	Aggregator = "aggregator"
	Channel    = "channel"
	Laptop     = "laptop"
)

//go:embed services.json
var servicesJSON []byte

// Services is the catalogue. It must not be changed.
var Services = sync.OnceValue(func() (services []Service) {
	if err := json.Unmarshal(servicesJSON, &services); err != nil {
		panic(err)
	}
	return services
})

// FindService takes a service's name in any case.
func FindService(name string) (Service, bool) {
	i := slices.IndexFunc(Services(), func(s Service) bool { return strings.EqualFold(s.Service, name) || strings.EqualFold(s.Name, name) })
	if i < 0 {
		return Service{}, false
	}
	return Services()[i], true
}
