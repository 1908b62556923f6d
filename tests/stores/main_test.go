// Package stores tests warehouses in object stores. The tests that need MinIO, fake-gcs-server and
// Azurite on PATH have the build tag stores: run them with tests/run stores.
package stores

import (
	"os"
	"strings"
	"testing"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

const (
	secret = "c2VjcmV0LW9mLXRoZS1zZXJ2ZXI0" // valid base64, as an Azure key must be
	// account is the Azure account and the S3 access key.
	account = "tarntest"
)

// TestMain keeps the SDKs from the user's accounts and from metadata services.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "GOOGLE_", "STORAGE_EMULATOR_"} {
			if strings.HasPrefix(name, prefix) {
				must(os.Unsetenv(name))
			}
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ACCESS_KEY_ID": account, "AWS_SECRET_ACCESS_KEY": secret,
	} {
		must(os.Setenv(name, value))
	}
	pgtest.Main(m)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// setenv takes names and values in turn.
func setenv(t *testing.T, variables ...string) {
	for i := 0; i < len(variables); i += 2 {
		t.Setenv(variables[i], variables[i+1])
	}
}
