package captures_test

import (
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/blob"
)

// hasBytes looks in the blob store itself, since the API would deny a file that is merely hidden.
func hasBytes(w *rig.World, upload rig.Reply) bool {
	_, err := w.Gateway.Blobs.Get(w.T.Context(), media.BlobKey(w.Owner.ID, upload.Text("session.id")))
	if err != nil {
		require.ErrorIs(w.T, err, blob.ErrNotFound)
	}
	return err == nil
}
