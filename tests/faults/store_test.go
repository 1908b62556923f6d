//go:build faults

package faults

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"
)

const (
	account = "tarntest"
	secret  = "secret-of-the-test"
	region  = "us-east-1"

	warehouseBucket = "lake"
	// clientBucket has the files that clients write, so that they still commit when the warehouse is full.
	clientBucket = "clients"
)

// store is MinIO. Clients reach it directly, and servers through the door.
type store struct {
	t       *testing.T
	address string
	door    *link
	http    *http.Client
}

func startStore(t *testing.T) *store {
	s := &store{t: t, address: freeAddress(t), door: newLink(t, spotText("PUT /")), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	s.door.leadTo("tcp", s.address)
	minio := launch(t, []string{"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_ROOT_USER=" + account, "MINIO_ROOT_PASSWORD=" + secret},
		"minio", "server", "--address", s.address, "data")
	minio.awaitOutput("API: http://" + s.address)
	for _, bucket := range []string{warehouseBucket, clientBucket} {
		await(t, "a bucket", func() bool { return s.put("s3://"+bucket, nil) == nil })
	}
	return s
}

func (s *store) put(location string, data []byte) error {
	_, err := s.call(http.MethodPut, strings.TrimPrefix(location, "s3://"), data)
	return err
}

func (s *store) get(location string) ([]byte, error) {
	return s.call(http.MethodGet, strings.TrimPrefix(location, "s3://"), nil)
}

// setQuota limits the warehouse's size. Zero lifts the limit.
func (s *store) setQuota(size int) {
	quota := fmt.Appendf(nil, `{"size":%d,"quota":%[1]d,"quotatype":"hard"}`, size)
	_, err := s.call(http.MethodPut, "minio/admin/v3/set-bucket-quota?bucket="+warehouseBucket, quota)
	require.NoError(s.t, err)
}

// call signs by hand, since the S3 client cannot reach MinIO's own API.
func (s *store) call(method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+"/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	request.Header.Set("X-Amz-Content-Sha256", hash)
	key := aws.Credentials{AccessKeyID: account, SecretAccessKey: secret}
	if err := signer.NewSigner().SignHTTP(ctx, key, request, hash, "s3", region, time.Now()); err != nil {
		return nil, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, data)
	}
	return data, err
}
