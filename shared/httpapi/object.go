package httpapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/platform/blob"
)

// With these headers a function hands an Object to infra/local, which sends it as CloudFront would.
const (
	ObjectKeyHeader  = "x-object-key"
	ObjectSizeHeader = "x-object-size"
)

const (
	// maxObjectPart is the most that a function carries.
	maxObjectPart  = 4 << 20
	objectLinkLife = 10 * time.Minute
)

// Object is a reply from the blob store, of any size, that honours Range.
type Object struct {
	Key  string
	Size int64
	// Header names are in lower case, and include content-type.
	Header map[string]string
	// LinkLife replaces objectLinkLife, for a redirect.
	LinkLife time.Duration
}

// Send streams the object, or the range that the request asks for.
func (o Object) Send(ctx context.Context, store blob.Store, w http.ResponseWriter, r *http.Request) error {
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range") // each would be a call to the store; S3 ignores such a header too
	}
	for name, value := range o.Header {
		w.Header().Set(name, value)
	}
	content := blob.NewSeeker(ctx, store, o.Key, o.Size)
	http.ServeContent(w, r, "", time.Time{}, content)
	return errors.Join(content.Err, content.Close())
}

// serveObject on Lambda carries what fits. For more it can only redirect, which is why devices are given CloudFront's link.
func (c *Call) serveObject(ctx context.Context, o Object) events.APIGatewayV2HTTPResponse {
	if !c.App.Settings.Lambda {
		maps.Copy(c.header, o.Header)
		c.header[ObjectKeyHeader] = o.Key
		c.header[ObjectSizeHeader] = strconv.FormatInt(o.Size, 10)
		return events.APIGatewayV2HTTPResponse{StatusCode: http.StatusOK, Headers: c.header}
	}
	reply := &partRecorder{recorder: newRecorder(c.header)}
	err := o.Send(ctx, c.App.Blobs, reply, c.Request)
	if err == nil && !reply.tooLarge {
		return reply.recorder.response()
	}
	var location string
	if err == nil {
		location, err = c.App.Blobs.SignDownload(ctx, o.Key, o.Header["content-type"], o.Header["content-disposition"], cmp.Or(o.LinkLife, objectLinkLife))
	}
	if err != nil {
		c.App.Log.ErrorContext(ctx, "could not read an object", "route", c.route.Pattern, "error", err)
		return Refuse(err)
	}
	return c.serve(File{Location: location})
}

// partRecorder takes no body that is too large for a function. It hides the recorder's ReadFrom.
type partRecorder struct {
	recorder *recorder
	tooLarge bool
}

func (p *partRecorder) Header() http.Header { return p.recorder.Header() }

func (p *partRecorder) WriteHeader(status int) {
	length, _ := strconv.Atoi(p.Header().Get("Content-Length")) // a refusal has none
	p.tooLarge = length > maxObjectPart
	p.recorder.WriteHeader(status)
}

func (p *partRecorder) Write(data []byte) (int, error) {
	if p.tooLarge {
		return 0, http.ErrContentLength
	}
	return p.recorder.Write(data)
}
