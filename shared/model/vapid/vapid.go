// Package vapid holds the keys and the contact address by which push services know the gateway (RFC 8292).
package vapid

import (
	"bytes"
	"cmp"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
)

// Key is a P-256 pair in base64url. A subscription works only with the key that it was made for.
type Key struct {
	ID      string `json:"keyId"`
	Public  string `json:"publicKey"`
	Private string `json:"privateKey"`
}

// NewKey makes a key.
func NewKey() (Key, error) {
	private, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return Key{}, err
	}
	return keyOf(private), nil
}

func keyOf(private *ecdh.PrivateKey) Key {
	public := base64.RawURLEncoding.EncodeToString(private.PublicKey().Bytes())
	return Key{ID: ident.Hash(public)[:16], Public: public, Private: base64.RawURLEncoding.EncodeToString(private.Bytes())}
}

// Decode reads a key in either base64 alphabet, padded or not.
func Decode(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "", " ", "").Replace(text))
}

// Keys is an operator's own keys. The first takes new subscriptions.
type Keys []Key

// UnmarshalText reads one key or a list, as JSON. Its errors quote nothing, since the text is secret.
func (ks *Keys) UnmarshalText(text []byte) error {
	if !bytes.HasPrefix(text, []byte("[")) {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	var given []Key
	if json.Unmarshal(text, &given) != nil {
		return errors.New(`it must be {"publicKey":…,"privateKey":…} as JSON, or a list of those`)
	}
	for _, key := range given {
		raw, _ := Decode(key.Private) // what is not base64 is refused below
		private, err := ecdh.P256().NewPrivateKey(raw)
		if err != nil {
			return errors.New("privateKey must be a P-256 key of 32 bytes, in base64url")
		}
		if public, _ := Decode(key.Public); key.Public != "" && !bytes.Equal(public, private.PublicKey().Bytes()) {
			return errors.New("publicKey does not belong to privateKey")
		}
		whole := keyOf(private)
		whole.ID = cmp.Or(key.ID, whole.ID)
		*ks = append(*ks, whole)
	}
	return nil
}

// Stored is the key that the gateway made for itself. Its private half is sealed.
type Stored struct {
	Sealed Key `json:"sealed"`
}

// Key implements table.Record.
func (Stored) Key() table.Key { return table.Key{Partition: "vapid", Sort: "self"} }

// Subject returns the contact address to sign with: the given one, or else an HTTPS base URL.
func Subject(given, baseURL string) string {
	if given == "" && strings.HasPrefix(baseURL, "https:") {
		return baseURL
	}
	given = cmp.Or(given, "agent-controller@localhost")
	scheme, rest, found := strings.Cut(given, ":")
	if !found {
		return "mailto:" + given
	}
	return strings.ToLower(scheme) + ":" + strings.TrimSpace(rest)
}

// Endings of names that exist on no public network.
var localEndings = []string{"localhost", "local", "internal", "lan", "home", "arpa", "test", "invalid", "example"}

// AppleRefuses reports a subject that is not a mailto: or https: address on a public domain.
func AppleRefuses(subject string) bool {
	var host string
	if address, isMail := strings.CutPrefix(subject, "mailto:"); isMail {
		if parsed, err := mail.ParseAddress(address); err == nil && parsed.Address == address {
			_, host, _ = strings.Cut(address, "@")
		}
	} else if parsed, err := url.Parse(subject); err == nil && parsed.Scheme == "https" {
		host = parsed.Hostname()
	}
	labels := strings.Split(strings.ToLower(host), ".")
	_, notAnAddress := netip.ParseAddr(host)
	return notAnAddress == nil || len(labels) < 2 || slices.Contains(localEndings, labels[len(labels)-1])
}

// SealPurpose is what the private half of a Stored key is sealed for.
const SealPurpose = "vapid key"
