package access

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The STS here returns the policy as the session token. tests/engines holds MinIO to it.
func TestVendedCredentialsFollowTheGrantsOfTheMoment(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><SessionToken>%s</SessionToken></Credentials></AssumeRoleResult></AssumeRoleResponse>",
			html.EscapeString(r.FormValue("Policy")))
	}))
	t.Cleanup(sts.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_STS": sts.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
	} {
		t.Setenv(name, value)
	}
	vendor, err := files.NewVendor(t.Context(), "arn:aws:iam::000000000000:role/tarn")
	require.NoError(t, err)
	s := stack.Start(t, stack.Config{Vendor: vendor})
	policy := func(right catalog.Right, refs, namespace string) string {
		ann := catalog.Caller{Principal: &catalog.Principal{Name: "ann", Grants: []catalog.Grant{{Right: right, Refs: refs, Namespace: catalog.Name{namespace}}}}}
		target := iceberg.Target{Address: catalog.Address{Name: catalog.Name{"sales", "t"}}, WantsCredentials: true}
		loaded, err := s.Iceberg.WithCredentials(t.Context(), ann, target, &iceberg.Loaded{Folders: []string{"s3://lake/t"}})
		require.NoError(t, err)
		return loaded.Credentials["s3.session-token"]
	}

	// A metadata file says which folders the next credentials reach.
	require.Contains(t, policy(catalog.Write, "main", "sales"),
		`{"Action":"s3:PutObject","Effect":"Deny","Resource":["arn:aws:s3:::*/*.metadata.json","arn:aws:s3:::*/*.metadata.json.gz"]}`)
	require.Contains(t, policy(catalog.Read, "main", "sales"), `"Action":["s3:GetObject"]`)
	require.Empty(t, policy(catalog.Write, "main", "hr"))
	require.Empty(t, policy(catalog.Write, "dev", "sales"))
}
