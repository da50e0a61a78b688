package captures_test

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

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
)

const day = 24 * time.Hour

func keepMediaFor(c rig.Caller, days any) rig.Reply {
	return c.Do(http.MethodPut, "/v1/settings/privacy", object{"mediaRetentionDays": days})
}

func TestExpiredMediaIsUnreadableAtOnceAndKeepMeansKeep(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t, rig.NewModel(t, rig.Hearing("a secret")).Setting(), "MEDIA_LINK_TTL_SECONDS=86400")
		w.Gateway.Queues.Retention = rig.DeafQueue{Queue: w.Gateway.Queues.Retention}
		w.Serve()
		desk := w.Owner.AddDevice("agent-controller", "", "")
		for _, days := range []any{0, 366, 1.5, "soon"} {
			keepMediaFor(w.Owner, days).Fails(400, "invalid_request")
		}
		w.Owner.Do(http.MethodPut, "/v1/settings/privacy", object{}).Fails(400, "invalid_request")
		keepMediaFor(w.Owner, nil).Is(200)
		kept := w.Owner.UploadAtOnce("image", rig.MediaFixture(t, "photo.jpg")).Is(201)
		keepMediaFor(w.Owner, 1).Is(200)
		brief := desk.UploadAtOnce("audio", rig.Recording(t, 100)).Is(201)
		id, job := brief.Text("media.id"), brief.Text("job.jobId")
		desk.AwaitJob(job, "ready")
		abandoned := w.Owner.OpenUpload("image", rig.MediaFixture(t, "photo.jpg")).Is(201)
		w.Owner.PutBytes(abandoned, rig.MediaFixture(t, "photo.jpg")).Is(200)

		w.Clock.Advance(day - time.Second)
		link := w.Owner.Get("/v1/media/" + id + "/record").Is(200).Text("media.url")
		w.Nobody.Get(link).Is(200)
		w.Owner.Finalize(abandoned).Fails(410, "upload_expired")
		w.Clock.Advance(time.Second)
		for _, gone := range []rig.Reply{w.Nobody.Get(link), w.Owner.Get("/v1/media/" + id), w.Owner.Get("/v1/media/jobs/" + job), desk.Get("/v1/device/media/jobs/" + job)} {
			gone.Fails(404, "not_found")
		}
		assert.Equal(t, []string{kept.Text("media.id")}, w.Owner.Get("/v1/media").Texts("media.#.id"))
		assert.Empty(t, w.Owner.Get("/v1/media/jobs").Texts("jobs"))
		require.True(t, hasBytes(w, brief), "no sweep has run")

		purged := w.Owner.Post("/v1/media/purge-expired", nil).Is(200)
		assert.Equal(t, []string{id, abandoned.Text("session.id")}, append(purged.Texts("purged.#.id"), purged.Texts("abandoned.#.id")...))
		assert.False(t, hasBytes(w, brief) || hasBytes(w, abandoned))

		w.Clock.Advance(4000 * day)
		assert.Zero(t, w.Owner.Post("/v1/media/purge-expired", nil).Is(200).Get("count").Int())
		assert.Equal(t, rig.MediaFixture(t, "photo.jpg"), w.Owner.Get("/v1/media/"+kept.Text("media.id")).Is(200).Body)
	})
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
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t)
		blobs := &stuckBlobs{Store: w.Gateway.Blobs}
		w.Gateway.Blobs = blobs
		w.Serve()
		desk, wav := w.Owner.AddDevice("agent-controller", "", ""), rig.Recording(t, 100)
		keepMediaFor(w.Owner, 1).Is(200)
		deleted, expiring, abandoned := desk.UploadAtOnce("audio", rig.Recording(t, 100)).
			Is(201),
			desk.UploadAtOnce("audio", rig.Recording(t, 100)).
				Is(201),
			desk.OpenUpload("audio", wav).
				Is(201)
		desk.PutBytes(abandoned, wav).Is(200)

		blobs.stuck.Store(true)
		w.Owner.Do(http.MethodDelete, "/v1/media/"+deleted.Text("media.id"), nil).Is(200)
		w.Owner.Get("/v1/media/"+deleted.Text("media.id")).Fails(404, "not_found")
		require.True(t, hasBytes(w, deleted))
		blobs.stuck.Store(false)
		w.Clock.Advance(time.Minute)
		rig.Until(t, "the deleted file's bytes are gone", func() bool { return !hasBytes(w, deleted) })
		w.Clock.Advance(15 * time.Minute)
		rig.Until(t, "the abandoned upload's bytes are gone", func() bool { return !hasBytes(w, abandoned) })
		require.True(t, hasBytes(w, expiring))

		// As by a signed link that was in use when its upload was closed.
		require.NoError(t, blobs.Put(t.Context(), w.Owner.ID+"/media/"+abandoned.Text("session.id"), []byte(wav)))
		w.Clock.Advance(day)
		rig.Until(t, "no row is left", func() bool {
			w.Clock.Advance(time.Minute)
			for _, partition := range []string{
				"sweeps#" + w.Owner.ID, "list#media#" + w.Owner.ID, "list#mjob#" + w.Owner.ID, "uploads#" + w.Owner.ID + "#" + desk.ID,
				expiring.Text("media.id"), expiring.Text("session.id"), "transcription#" + expiring.Text("job.jobId"), abandoned.Text("session.id"),
			} {
				page, err := w.Gateway.Table.Query(t.Context(), table.Query{Partition: partition})
				if require.NoError(t, err); len(page.Items) > 0 {
					return false
				}
			}
			return true
		})
		assert.False(t, hasBytes(w, expiring) || hasBytes(w, abandoned))
		assert.Equal(t, "[0,0]", w.Owner.Get("/v1/settings/privacy").Text("storage.[files,usedBytes]"))
	})
}

func TestFirmwareCanUploadTheSameClipAgainAfterItsUploadExpired(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		desk, wav, same := w.Owner.AddDevice("agent-controller", "", ""), rig.Recording(t, 100), object{"clientRequestId": strings.Repeat("h", 16)}
		first := desk.OpenUpload("audio", wav, same).Is(201)
		w.Clock.Advance(15 * time.Minute)
		desk.PutBytes(first, wav).Fails(410, "upload_expired")
		assert.Equal(t, "expired", desk.Get(first.Text("session.statusUrl")).Is(200).Text("session.status"))
		desk.Upload("audio", wav, same).Is(200)
	})
}
