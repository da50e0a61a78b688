package e2e

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/table"
)

const day = 24 * time.Hour

func (c caller) keepMediaFor(days any) reply {
	return c.do(http.MethodPut, "/v1/settings/privacy", object{"mediaRetentionDays": days})
}

// deafQueue loses the messages about media, so that no worker acts before the test has looked.
type deafQueue struct{ queue.Queue }

func (q deafQueue) Send(ctx context.Context, body string, delay time.Duration) error {
	if strings.Contains(body, "transcription#") || strings.Contains(body, "toolcall#") || strings.Contains(body, "sweeps#") {
		return nil
	}
	return q.Queue.Send(ctx, body, delay)
}

func TestExpiredMediaIsUnreadableAtOnceAndKeepMeansKeep(t *testing.T) {
	w := prepareWorld(t, newModel(t, hearing("a secret")).setting(), "MEDIA_LINK_TTL_SECONDS=86400")
	w.gateway.Queues.Retention = deafQueue{w.gateway.Queues.Retention}
	w.serve()
	desk := w.owner.addDevice("agent-controller", "", "")
	for _, days := range []any{0, 366, 1.5, "soon"} {
		w.owner.keepMediaFor(days).fails(400, "invalid_request")
	}
	w.owner.do(http.MethodPut, "/v1/settings/privacy", object{}).fails(400, "invalid_request")
	w.owner.keepMediaFor(nil).is(200)
	kept := w.owner.uploadAtOnce("image", fixture(t, "photo.jpg")).is(201)
	w.owner.keepMediaFor(1).is(200)
	brief := desk.uploadAtOnce("audio", recording(t, 100)).is(201)
	id, job := brief.text("media.id"), brief.text("job.jobId")
	desk.awaitJob(job, "ready")
	abandoned := w.owner.openUpload("image", fixture(t, "photo.jpg")).is(201)
	w.owner.putBytes(abandoned, fixture(t, "photo.jpg")).is(200)

	w.clock.Advance(day - time.Second)
	link := w.owner.get("/v1/media/" + id + "/record").is(200).text("media.url")
	w.nobody.get(link).is(200)
	w.owner.finalize(abandoned).fails(410, "upload_expired")
	w.clock.Advance(time.Second)
	for _, gone := range []reply{w.nobody.get(link), w.owner.get("/v1/media/" + id), w.owner.get("/v1/media/jobs/" + job), desk.get("/v1/device/media/jobs/" + job)} {
		gone.fails(404, "not_found")
	}
	assert.Equal(t, []string{kept.text("media.id")}, w.owner.get("/v1/media").texts("media.#.id"))
	assert.Empty(t, w.owner.get("/v1/media/jobs").texts("jobs"))
	require.True(t, w.hasBytes(brief), "no sweep has run")

	purged := w.owner.post("/v1/media/purge-expired", nil).is(200)
	assert.Equal(t, []string{id, abandoned.text("session.id")}, append(purged.texts("purged.#.id"), purged.texts("abandoned.#.id")...))
	assert.False(t, w.hasBytes(brief) || w.hasBytes(abandoned))

	w.clock.Advance(4000 * day)
	assert.Zero(t, w.owner.post("/v1/media/purge-expired", nil).is(200).get("count").Int())
	assert.Equal(t, fixture(t, "photo.jpg"), w.owner.get("/v1/media/"+kept.text("media.id")).is(200).body)
}

// stuckBlobs cannot delete for a while.
type stuckBlobs struct {
	blob.Store
	stuck atomic.Bool
}

func (s *stuckBlobs) Delete(ctx context.Context, key string) error {
	if s.stuck.Load() {
		return errors.New("the store is away")
	}
	return s.Store.Delete(ctx, key)
}

func TestTheSweepFinishesWhatWasCutOffAndLeavesNoOrphan(t *testing.T) {
	w := prepareWorld(t)
	blobs := &stuckBlobs{Store: w.gateway.Blobs}
	w.gateway.Blobs = blobs
	w.serve()
	desk, wav := w.owner.addDevice("agent-controller", "", ""), recording(t, 100)
	w.owner.keepMediaFor(1).is(200)
	deleted, expiring, abandoned := desk.uploadAtOnce("audio", recording(t, 100)).is(201), desk.uploadAtOnce("audio", recording(t, 100)).is(201), desk.openUpload("audio", wav).is(201)
	desk.putBytes(abandoned, wav).is(200)

	blobs.stuck.Store(true)
	w.owner.do(http.MethodDelete, "/v1/media/"+deleted.text("media.id"), nil).is(200)
	w.owner.get("/v1/media/"+deleted.text("media.id")).fails(404, "not_found")
	require.True(t, w.hasBytes(deleted))
	blobs.stuck.Store(false)
	w.clock.Advance(time.Minute)
	until(t, "the deleted file's bytes are gone", func() bool { return !w.hasBytes(deleted) })
	w.clock.Advance(15 * time.Minute)
	until(t, "the abandoned upload's bytes are gone", func() bool { return !w.hasBytes(abandoned) })
	require.True(t, w.hasBytes(expiring))

	// As by a signed link that was in use when its upload was closed.
	require.NoError(t, blobs.Put(t.Context(), w.owner.id+"/media/"+abandoned.text("session.id"), []byte(wav)))
	w.clock.Advance(day)
	until(t, "no row is left", func() bool {
		w.clock.Advance(time.Minute)
		for _, partition := range []string{
			"sweeps#" + w.owner.id, "list#media#" + w.owner.id, "list#mjob#" + w.owner.id, "uploads#" + w.owner.id + "#" + desk.id,
			expiring.text("media.id"), expiring.text("session.id"), "transcription#" + expiring.text("job.jobId"), abandoned.text("session.id"),
		} {
			page, err := w.gateway.Table.Query(t.Context(), table.Query{Partition: partition})
			if require.NoError(t, err); len(page.Items) > 0 {
				return false
			}
		}
		return true
	})
	assert.False(t, w.hasBytes(expiring) || w.hasBytes(abandoned))
	assert.Equal(t, "[0,0]", w.owner.get("/v1/settings/privacy").text("storage.[files,usedBytes]"))
}

func TestFirmwareCanUploadTheSameClipAgainAfterItsUploadExpired(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	desk, wav, same := w.owner.addDevice("agent-controller", "", ""), recording(t, 100), object{"clientRequestId": strings.Repeat("h", 16)}
	first := desk.openUpload("audio", wav, same).is(201)
	w.clock.Advance(15 * time.Minute)
	desk.putBytes(first, wav).fails(410, "upload_expired")
	assert.Equal(t, "expired", desk.get(first.text("session.statusUrl")).is(200).text("session.status"))
	desk.upload("audio", wav, same).is(200)
}
