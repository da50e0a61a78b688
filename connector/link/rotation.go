package link

import (
	"context"
	"fmt"
	"net/url"
)

// NextSecret spends a rotation code. A repeat with the same resume key gets the same secret.
func (c Client) NextSecret(ctx context.Context, code, resumeKey string) (string, error) {
	var reply struct {
		Secret string `json:"secret"`
	}
	err := c.post(ctx, "/v1/connectors/"+url.PathEscape(c.ConnectorID)+"/rotate", map[string]string{"code": code, "resumeKey": resumeKey}, &reply)
	if err == nil && reply.Secret == "" {
		err = fmt.Errorf("%s did not answer as a gateway does: it sent no secret", c.Server)
	}
	return reply.Secret, err
}

// SetSecret changes the credential between two calls of Run.
func (l *Link) SetSecret(secret string) { l.client.Secret = secret }
