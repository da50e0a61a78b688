package agents

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

const (
	// fileRoute is the one route that the desk does not merely forward.
	fileRoute = "files"
	// sendWait ends before answerWithin. The upload goes on.
	sendWait = 40 * time.Second
	// maxSending bounds the files that are in memory at once.
	maxSending = 4
)

// sendFile uploads a file once for a turn, however often it is asked.
func (d *Desk) sendFile(ctx context.Context, q question) answer {
	path := strings.TrimSpace(gjson.GetBytes(q.Body, "path").Str)
	if path == "" {
		return answer{Trouble: refuse(codeBadInput, "path is required and must be text.")}
	}
	records, _ := d.Records()
	thread, folder := threadNamed(q.ThreadID, records)
	if thread == nil {
		return answer{Trouble: &trouble{Code: codeNoThread, Message: "The connector does not see this thread in T3 Code.", Passing: true}}
	}
	if !d.sending.TryAcquire(1) {
		return answer{Trouble: &trouble{Code: "too_many_uploads", Message: "Other files are still on their way. Try again in a minute.", Passing: true}}
	}
	data, problem := readWithin(folder, path, d.Private)
	if problem != nil {
		d.sending.Release(1)
		return answer{Trouble: problem}
	}
	sum := sha256.Sum256(data)
	turnID := ""
	if thread.LatestTurn != nil {
		turnID = thread.LatestTurn.TurnID
	}
	q.Body = encode(map[string]any{
		"clientRequestId": "turn." + protocol.Key(turnID),
		"name":            filepath.Base(path),
		"sizeBytes":       len(data),
		"sha256":          hex.EncodeToString(sum[:]),
	})
	// One that joins an upload holds no room of its own.
	sent, first := d.uploadOf(protocol.Key(q.ThreadID, string(q.Body)))
	if first {
		go func() {
			defer d.sending.Release(1)
			sent.end(d.upload(q, data))
		}()
	} else {
		d.sending.Release(1)
	}
	select {
	case <-sent.done:
		return sent.answer
	case <-time.After(sendWait):
	case <-ctx.Done():
	}
	return answer{Body: encode(map[string]string{
		"status":      "running",
		"instruction": "It is still uploading, and will go on. To learn that it has arrived, call again with the same path: that does not send it twice.",
	})}
}

// upload is a file on its way.
type upload struct {
	// answer is set before done closes.
	answer answer
	done   chan struct{}
	end    func(answer)
}

func (d *Desk) uploadOf(key string) (_ *upload, first bool) {
	u := &upload{done: make(chan struct{})}
	u.end = func(a answer) {
		u.answer = a
		d.uploads.Delete(key)
		close(u.done)
	}
	held, known := d.uploads.LoadOrStore(key, u)
	return held.(*upload), !known
}

func (d *Desk) upload(q question, data []byte) (a answer) {
	a.Body, a.Trouble = d.forward(d.life, q)
	if a.Trouble != nil {
		return a
	}
	var opened struct {
		PartID string
		Upload *link.SignedPut
	}
	if json.Unmarshal(a.Body, &opened) != nil || opened.Upload == nil {
		return a
	}
	if err := d.Gateway.Put(d.life, *opened.Upload, data); err != nil {
		return answer{Trouble: &trouble{Code: codeNoGateway, Message: "The file did not arrive: " + err.Error() + ".", Passing: true}}
	}
	q.Route = fileRoute + "/" + opened.PartID + "/finalize"
	q.Body = encode(struct{}{})
	a.Body, a.Trouble = d.forward(d.life, q)
	return a
}
