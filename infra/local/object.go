package local

import (
	"net/http"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/httpapi"
)

// downloadTimeout lets a controller write 16 MiB to its flash at 10 KiB a second.
const downloadTimeout = 30 * time.Minute

// serveObject plays CloudFront's part: the function has admitted the request, and the bytes come from the blob store.
func (s *Server) serveObject(w http.ResponseWriter, r *http.Request, response events.APIGatewayV2HTTPResponse) {
	object := httpapi.Object{Key: response.Headers[httpapi.ObjectKeyHeader], Header: response.Headers}
	object.Size, _ = strconv.ParseInt(response.Headers[httpapi.ObjectSizeHeader], 10, 64) // our own handler wrote it
	delete(object.Header, httpapi.ObjectKeyHeader)
	delete(object.Header, httpapi.ObjectSizeHeader)

	control := http.NewResponseController(w)
	deadline := time.Now().Add(downloadTimeout)
	_ = control.SetReadDeadline(deadline) // if these fail, a slow client resumes by Range
	_ = control.SetWriteDeadline(deadline)
	if err := object.Send(r.Context(), s.gateway.Blobs, w, r); err != nil && r.Context().Err() == nil {
		s.gateway.Log.WarnContext(r.Context(), "could not send an object", "key", object.Key, "error", err)
	}
}
