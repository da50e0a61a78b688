package environment

import (
	"net/url"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const maxURLLength = 2000

// Direct is how a self-hosted gateway reaches a T3 by itself. The secrets are empty once it may not.
type Direct struct {
	BaseURL string `json:"baseUrl"`
	// T3ID names the only T3 that is shown the token. It is empty if T3 was away when the token was given.
	T3ID         string `json:"t3Id,omitempty"`
	SealedToken  string `json:"sealedToken,omitempty"`
	SealedSecret string `json:"sealedSecret,omitempty"`
}

// Paired reports whether the gateway holds a token.
func (d *Direct) Paired() bool { return d != nil && d.SealedToken != "" }

// Serves reports whether the present connector, with its journal, can go on serving this T3.
func (d *Direct) Serves(t3ID string) bool {
	return d.Paired() && (d.T3ID == t3ID || d.T3ID == "" || t3ID == "")
}

func (e Environment) baseURL() wire.String {
	if e.Direct == nil {
		return ""
	}
	return wire.String(e.Direct.BaseURL)
}

// At reports whether the environment is in use as the direct one for this address.
func (e Environment) At(baseURL string) bool { return !e.Archived() && string(e.baseURL()) == baseURL }

// CleanURL gives each spelling of a T3's address one form.
func CleanURL(typed wire.String) (string, error) {
	text, err := typed.Required("baseUrl", maxURLLength)
	if err != nil {
		return "", err
	}
	address, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") ||
		address.User != nil || strings.ContainsAny(text, "?#") {
		return "", fault.Field("baseUrl", "must be an http:// or https:// address with no password, query or fragment")
	}
	address.Host = strings.TrimSuffix(strings.ToLower(address.Host), map[string]string{"http": ":80", "https": ":443"}[address.Scheme])
	return address.String(), nil
}

// Address leads from a T3's address to the environment last paired with it, so that no two are.
type Address struct {
	UserID        string `json:"userId"`
	Hash          string `json:"hash"`
	EnvironmentID string `json:"environmentId"`
}

// NewAddress is the row of a cleaned address.
func NewAddress(userID, baseURL, environmentID string) Address {
	return Address{UserID: userID, Hash: ident.Hash(baseURL), EnvironmentID: environmentID}
}

// Addresses selects an account's addresses.
func Addresses(userID string) table.Query { return table.Query{Partition: "direct#" + userID} }

// Key implements table.Record.
func (a Address) Key() table.Key {
	return table.Key{Partition: Addresses(a.UserID).Partition, Sort: a.Hash}
}
