//go:build stores

package stores

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/iterator"
)

const bucket = "lake"

// objectStore is a running server with one bucket. The environment points at the proxy in front of it.
type objectStore struct {
	// root is the bucket's location, and alias another spelling of it.
	root, alias string
	proxy       *proxy
	// rawKeys lists the bucket through the store's own SDK.
	rawKeys func(t *testing.T) []string
}

// serve runs a program until the test ends, and returns its address once it answers HTTP.
func serve(t *testing.T, program string, arguments func(port string) []string, env ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)

	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), program, arguments(port)...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	command.Env = append(append(os.Environ(), "HOME="+dir), env...)
	require.NoError(t, command.Start(), "tests/run stores installs %s", program)
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // it is killed
		close(exited)
	}()
	t.Cleanup(func() {
		<-exited
		require.NoError(t, log.Close())
	})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for {
		if reply, err := http.Get("http://" + address); err == nil {
			require.NoError(t, reply.Body.Close())
			if reply.StatusCode != http.StatusServiceUnavailable {
				return address
			}
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start:\n%s", program, output)
	}
}

func startMinIO(t *testing.T) objectStore {
	address := serve(t, "minio", func(port string) []string { return []string{"server", "--address", "127.0.0.1:" + port, "data"} },
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_ROOT_USER="+account, "MINIO_ROOT_PASSWORD="+secret)
	front := newProxy(t, address)
	t.Setenv("AWS_ENDPOINT_URL", front.url)
	client := s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(account, secret, ""),
	})
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucket)})
	require.NoError(t, err)
	return objectStore{"s3://" + bucket, "s3a://" + bucket, front, func(t *testing.T) (keys []string) {
		page, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new(bucket)})
		require.NoError(t, err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
		return keys
	}}
}

func startFakeGCS(t *testing.T) objectStore {
	front := newProxy(t, serve(t, "fake-gcs-server", func(port string) []string {
		return []string{"-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory"}
	}))
	t.Setenv("STORAGE_EMULATOR_HOST", front.url)
	client, err := storage.NewClient(t.Context())
	require.NoError(t, err)
	require.NoError(t, client.Bucket(bucket).Create(t.Context(), "project", nil))
	return objectStore{"gs://" + bucket, "GS://" + bucket, front, func(t *testing.T) (keys []string) {
		for objects := client.Bucket(bucket).Objects(t.Context(), nil); ; {
			object, err := objects.Next()
			if errors.Is(err, iterator.Done) {
				return keys
			}
			require.NoError(t, err)
			keys = append(keys, object.Name)
		}
	}}
}

func startAzurite(t *testing.T) (objectStore, *container.Client) {
	front := newProxy(t, serve(t, "azurite-blob", func(port string) []string {
		return []string{"--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"}
	}, "AZURITE_ACCOUNTS="+account+":"+secret))
	connection := "AccountName=" + account + ";AccountKey=" + secret + ";BlobEndpoint=" + front.url + "/" + account
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
	client, err := container.NewClientFromConnectionString(connection, bucket, nil)
	require.NoError(t, err)
	_, err = client.Create(t.Context(), nil)
	require.NoError(t, err)
	name := bucket + "@" + account
	return objectStore{"abfss://" + name + ".dfs.core.windows.net", "wasbs://" + name + ".blob.core.windows.net", front, func(t *testing.T) (keys []string) {
		page, err := client.NewListBlobsFlatPager(nil).NextPage(t.Context())
		require.NoError(t, err)
		for _, blob := range page.Segment.BlobItems {
			keys = append(keys, *blob.Name)
		}
		return keys
	}}, client
}
