package access

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestATokenGivenForANameIsNeitherKeptNorRepeated(t *testing.T) {
	l := start(t)
	secret := l.Principal("etl")
	for _, reply := range []stack.Reply{
		post(l.admin, "tokens", object{"principal": secret}),
		post(l.admin, "tokens", object{"principal": "etl", "comment": "replaces " + secret}),
		post(l.admin, "roles/etl", object{"add_members": []string{secret}}),
		post(l.admin, "roles/etl", object{"add_members": []string{"etl:" + secret}}),
		post(l.admin, "roles/etl", object{"remove_members": []string{secret}}),
		post(l.admin, "protections", object{"refs": "main", "exempt": []client.Exemption{{Principal: secret, Namespaces: "sales"}}}),
	} {
		assert.Equal(t, http.StatusBadRequest, reply.Status)
		assert.NotContains(t, string(reply.Body), secret)
	}
}

func TestAListOfNamespacesIsNotTakenForOneName(t *testing.T) {
	l := start(t)
	grant := func(namespaces string) stack.Reply {
		return post(l.admin, "roles/r", object{"add_grants": []client.Grant{{Right: "read", Refs: "main", Namespaces: namespaces}}})
	}
	grant("sales,hr").Fails(http.StatusBadRequest, "invalid", "one pattern")
	grant("`a,b`").OK()
}

func TestAClientIdInABasicHeaderIsFormEncoded(t *testing.T) {
	l := start(t)
	secret := l.Principal("etl@example.com")
	basic := base64.StdEncoding.EncodeToString([]byte("etl%40example.com:" + secret))
	l.Do(http.MethodPost, "/iceberg/v1/oauth/tokens", "grant_type=client_credentials",
		"Content-Type", "application/x-www-form-urlencoded", "Authorization", "Basic "+basic).OK()
}

func TestClaimsMayBeBareStrings(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	l := startWith(t, access.OIDC{Issuer: server.URL, Audience: "tarn", NameClaim: "email"})
	sign := func(verified string) string {
		return oidctest.SignIDToken(key, "k", oidc.RS256, fmt.Sprintf(
			`{"iss":%q,"aud":"tarn","exp":%d,"email":"a@example.com","email_verified":%q,"groups":"analysts"}`, server.URL, time.Now().Add(time.Hour).Unix(), verified))
	}
	post(l.admin, "roles/r", object{"add_members": []string{"group:analysts"}, "add_grants": []client.Grant{{Right: "read", Refs: "*", Namespaces: "*"}}}).OK()

	get(l.WithToken(sign("true")), "tables").OK()
	l.refuses(sign("false"))
}
