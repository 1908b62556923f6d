package stores

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const azureRoot = "abfss://lake@" + account + ".dfs.core.windows.net/wh"

// hangUp returns the address of a server that closes every connection without a reply.
func hangUp(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestClientsGetEndpointsAndNoSecret(t *testing.T) {
	host := hangUp(t)
	url := "http://" + host
	loaded := "http://user:" + secret + "@" + host
	s3 := func(region string) map[string]string {
		return map[string]string{"s3.endpoint": url, "s3.path-style-access": "true", "s3.region": region, "client.region": region}
	}
	azure := map[string]string{
		"adls.account-name": account,
		"adls.connection-string." + account + ".dfs.core.windows.net":  url + "/" + account,
		"adls.connection-string." + account + ".blob.core.windows.net": url + "/" + account,
		"adls.blob-storage-scheme":                                     "http", "adls.blob-storage-authority": host,
		"adls.dfs-storage-scheme": "http", "adls.dfs-storage-authority": host,
	}
	for name, test := range map[string]struct {
		root string
		env  []string
		want map[string]string
	}{
		"S3":               {"s3://lake/wh", []string{"AWS_ENDPOINT_URL", url + "/", "AWS_SESSION_TOKEN", secret}, s3("us-east-1")},
		"S3 password":      {"s3a://lake/wh", []string{"AWS_ENDPOINT_URL", loaded + "?token=" + secret, "AWS_REGION", "eu-west-3"}, s3("eu-west-3")},
		"S3 own variable":  {"s3://lake/wh", []string{"AWS_ENDPOINT_URL", url + "/other", "AWS_ENDPOINT_URL_S3", url}, s3("us-east-1")},
		"GCS":              {"gs://lake/wh", []string{"STORAGE_EMULATOR_HOST", host}, map[string]string{"gcs.service.host": url}},
		"GCS password":     {"gs://lake/wh", []string{"STORAGE_EMULATOR_HOST", loaded}, map[string]string{"gcs.service.host": url}},
		"Azure key":        {azureRoot, []string{"AZURE_STORAGE_SERVICE_ENDPOINT", url + "/" + account, "AZURE_STORAGE_KEY", secret}, azure},
		"Azure SAS in URL": {azureRoot, []string{"AZURE_STORAGE_SERVICE_ENDPOINT", loaded + "/" + account + "?sv=1&sig=" + secret}, azure},
		"Azure connection string": {azureRoot, []string{"AZURE_STORAGE_CONNECTION_STRING",
			"BlobEndpoint=" + url + "/" + account + ";SharedAccessSignature=sv=1&sig=" + secret + ";"}, azure},
	} {
		t.Run(name, func(t *testing.T) {
			setenv(t, test.env...)
			server := stack.Start(t, stack.Config{Files: files.Config{Allowed: []string{test.root}}})
			var config struct{ Defaults map[string]string }
			reply := server.Do(http.MethodGet, "/iceberg/v1/config", nil)
			reply.Into(&config)
			require.Equal(t, test.want, config.Defaults)
			require.NotContains(t, string(reply.Body), secret)

			rest := server.REST("main")
			rest.CreateNamespace("n")
			reply = rest.Do(http.MethodPost, "/namespaces/n/register", stack.Object{"name": "t", "metadata-location": test.root + "/m.json"})
			reply.Fails(http.StatusServiceUnavailable, "ServiceUnavailableException", "gave up after 4 tries")
			require.NotContains(t, string(reply.Body), secret)
		})
	}
}

func TestBadSettingsAreExplainedWithoutSecrets(t *testing.T) {
	host := hangUp(t)
	setenv(t, "AWS_ENDPOINT_URL", "http://"+host, "STORAGE_EMULATOR_HOST", host,
		"AZURE_STORAGE_SERVICE_ENDPOINT", "http://"+host+"/"+account, "AZURE_STORAGE_KEY", secret)
	for _, test := range []struct {
		root, want string
		env        []string
	}{
		{"s3://lake/wh", "gave up after 4 tries", nil},
		{"s3://lake/wh", "must be a URL", []string{"AWS_ENDPOINT_URL", host}},
		{"s3://lake/wh", "must be a URL", []string{"AWS_ENDPOINT_URL", "http://" + host + "/" + secret + "@" + host}},
		{"s3://lake/wh", "no AWS credentials", []string{"AWS_ACCESS_KEY_ID", "", "AWS_SECRET_ACCESS_KEY", ""}},
		{"s3://key:a/" + secret + "@lake/wh", "write s3://bucket/path", nil},
		{"s3:/lake/wh", "write s3://bucket/path", nil},
		{"gs://lake/a/../b", "has a .. segment", nil},
		{"abfss://lake/wh", "container@account", nil},
		{azureRoot + "?sv=1&sig=" + secret, "takes no options or tokens", nil},
		{azureRoot, "not valid base64", []string{"AZURE_STORAGE_KEY", secret + "!"}},
		{azureRoot, "Name=value pairs", []string{"AZURE_STORAGE_CONNECTION_STRING", secret}},
		{azureRoot, "set AZURE_STORAGE_ACCOUNT", []string{"AZURE_STORAGE_SERVICE_ENDPOINT", "http://" + host + "/other"}},
	} {
		t.Run(test.want, func(t *testing.T) {
			setenv(t, test.env...)
			_, err := files.Open(t.Context(), files.Config{Warehouse: test.root})
			require.ErrorContains(t, err, test.want)
			require.NotContains(t, err.Error(), secret)
		})
	}
}

func TestALocalWarehouseIgnoresCloudSettings(t *testing.T) {
	// Each of these would fail the setting up of its SDK.
	setenv(t, "AWS_PROFILE", "missing", "STORAGE_EMULATOR_HOST", "://", "AZURE_STORAGE_CONNECTION_STRING", "nonsense")
	var config struct{ Defaults map[string]string }
	stack.New(t).Do(http.MethodGet, "/iceberg/v1/config", nil).Into(&config)
	require.Equal(t, map[string]string{}, config.Defaults)
}

func TestRootsMatchByBucketAndWholeSegments(t *testing.T) {
	host := hangUp(t)
	setenv(t, "AWS_ENDPOINT_URL", "http://"+host, "STORAGE_EMULATOR_HOST", host,
		"AZURE_STORAGE_SERVICE_ENDPOINT", "http://"+host+"/"+account, "AZURE_STORAGE_KEY", secret)
	store, err := files.Open(t.Context(), files.Config{Warehouse: t.TempDir(), Allowed: []string{"s3a://lake/wh/", "gs://whole", azureRoot}})
	require.NoError(t, err)
	for _, location := range []string{
		"s3://lake/wh", "S3N://lake/wh/", "s3://lake/wh/a b/%2e%2e/..x", "gs://whole", "gs://whole/any",
		azureRoot + "/t", "wasb://lake@" + account + ".blob.core.windows.net/wh/t",
	} {
		require.NoError(t, store.Check(location))
	}
	for want, locations := range map[error][]string{
		files.ErrNotAllowed: {
			"s3://lake", "s3://lake/wh2/f", "s3://lake/WH/f", "s3://lake2/wh/f", "gs://lake/wh/f", "s3://whole/f", "hdfs://lake/wh/f",
			strings.Replace(azureRoot, account, "other", 1), strings.Replace(azureRoot, "lake", "other", 1),
			strings.Replace(azureRoot, "core.windows.net", "example", 1),
		},
		files.ErrBadLocation: {
			"s3://lake/wh/../f", "s3://lake/wh/./f", "s3://lake/wh/a/..", "s3://lake/wh//f", "s3://lake//wh/f", `s3://lake/wh/a\b`,
			"s3://lake/wh/a\nb", "s3://lake/wh/\xff", "s3://lake/wh/" + strings.Repeat("k", 1024), "s3:///wh/f", azureRoot + "/a./f",
		},
	} {
		for _, location := range locations {
			_, readErr := store.Read(t.Context(), location, 100)
			_, openErr := store.OpenFile(t.Context(), location)
			_, existsErr := store.Exists(t.Context(), location)
			for _, err := range []error{store.Check(location), readErr, openErr, existsErr, store.Write(t.Context(), location, nil)} {
				require.ErrorIs(t, err, want, location)
			}
		}
	}
}
