package platformtest_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/blob/s3blob"
	"agentcontroller/shared/platform/platformtest"
)

// newMinIO is the AWS side on a server that checks signatures, as moto does not.
func newMinIO(t *testing.T) blob.Store {
	const user, password = "tester", "only-for-tests"
	minio := exec.CommandContext(t.Context(), platformtest.Program(t, "minio"), "server", "--address", "127.0.0.1:0", t.TempDir())
	minio.Env = []string{"HOME=" + t.TempDir(), "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password}
	log, err := minio.StdoutPipe()
	require.NoError(t, err)
	minio.Stderr = minio.Stdout
	require.NoError(t, minio.Start())
	t.Cleanup(func() { _ = minio.Wait() })
	var address string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); {
		address = regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`).FindString(lines.Text())
	}
	require.NotEmpty(t, address, "minio ended before it listened")
	go io.Copy(io.Discard, log) //nolint:errcheck // it ends with minio
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &address, Credentials: credentials.NewStaticCredentialsProvider(user, password, "")}
	_, err = s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("media")})
	require.NoError(t, err)
	return s3blob.New(config, "media")
}

func TestASignedPutTakesOnlyItsOwnBytesKeyAndTime(t *testing.T) {
	var store blob.Store
	var origin string
	clock := clockwork.NewFakeClock()
	if platformtest.OnAWS() {
		store = newMinIO(t)
	} else {
		store, origin = newBlobs(t, clock)
	}
	const content = "the very bytes"
	sum, otherSum := sha256.Sum256([]byte(content)), sha256.Sum256([]byte("some other one"))
	signed, err := store.SignPut(t.Context(), "mine", int64(len(content)), sum[:], time.Minute)
	require.NoError(t, err)
	put := func(address string, headers map[string]string, body string) int {
		request, err := http.NewRequest(http.MethodPut, origin+address, strings.NewReader(body))
		require.NoError(t, err)
		for name, value := range headers {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	assert.Equal(t, http.StatusBadRequest, put(signed.URL, signed.Headers, "some other one"), "another hash")
	assert.Equal(t, http.StatusForbidden, put(signed.URL, signed.Headers, content+"!"), "another size")
	assert.Equal(t, http.StatusForbidden, put(strings.Replace(signed.URL, "mine", "yours", 1), signed.Headers, content), "another key")
	if platformtest.OnAWS() {
		const header = "x-amz-checksum-sha256"
		assert.Equal(t, map[string]string{header: base64.StdEncoding.EncodeToString(sum[:])}, signed.Headers, "S3 ignores a checksum in the query")
		assert.Equal(t, http.StatusForbidden, put(signed.URL, map[string]string{header: base64.StdEncoding.EncodeToString(otherSum[:])}, "some other one"))
		assert.NotEqual(t, http.StatusOK, put(signed.URL, nil, "some other one"), "no checksum at all")
	}
	reading, err := store.SignDownload(t.Context(), "mine", "image/png", "attachment; filename=a.png", time.Minute)
	require.NoError(t, err)
	assert.NotEqual(t, http.StatusOK, put(reading, signed.Headers, content), "a link for reading")
	_, err = store.Get(t.Context(), "mine")
	require.ErrorIs(t, err, blob.ErrNotFound)

	assert.Equal(t, http.StatusOK, put(signed.URL, signed.Headers, content))
	response, err := http.Get(origin + reading)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(
		t,
		[]string{content, "image/png", "attachment; filename=a.png"},
		[]string{string(body), response.Header.Get("Content-Type"), response.Header.Get("Content-Disposition")},
	)

	brief, err := store.SignPut(t.Context(), "mine", int64(len(content)), sum[:], time.Second)
	require.NoError(t, err)
	clock.Advance(2 * time.Second) // MinIO has only the real clock
	assert.Eventually(t, func() bool { return put(brief.URL, brief.Headers, content) == http.StatusForbidden }, time.Minute, 200*time.Millisecond)
}
