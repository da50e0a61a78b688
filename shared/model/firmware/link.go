package firmware

import (
	"crypto/hmac"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"agentcontroller/shared/ident"
)

// Links signs and checks the addresses at which stored images are served with no credential.
type Links struct {
	Key  string
	Life time.Duration
	Now  time.Time
}

func (l Links) expires() string { return strconv.FormatInt(l.Now.Add(l.Life).Unix(), 10) }

func (l Links) token(sha256, model, expires string) string {
	return ident.Derive(l.Key, "agent-controller-firmware-v1\n"+sha256+"\n"+model+"\n"+expires)
}

// Artifact is a path that the gateway serves.
func (l Links) Artifact(r Release) string {
	return fmt.Sprintf(
		"%s?hardware=%s&expires=%s&token=%s",
		r.URL,
		url.QueryEscape(r.HardwareModel),
		l.expires(),
		l.token(r.SHA256, r.HardwareModel, l.expires()),
	)
}

// Admits checks the parts of a path that Artifact made.
func (l Links) Admits(sha256, model, expires, token string) bool {
	until, err := strconv.ParseInt(expires, 10, 64)
	return err == nil && until > l.Now.Unix() && hmac.Equal([]byte(token), []byte(l.token(sha256, model, expires)))
}

// Edge is a path that CloudFront serves from the bucket. FirmwareLinkCheck in template.yaml checks it.
func (l Links) Edge(r Release) string {
	path := "/" + ImageKey(r.ID)
	return fmt.Sprintf("%s?expires=%s&token=%s", path, l.expires(), ident.Derive(l.Key, path+"\n"+l.expires()))
}
