package access

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) oauth(form url.Values) stack.Reply {
	return l.Do(http.MethodPost, "/iceberg/v1/oauth/tokens", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

func (l *lake) refuses(token string) {
	l.t.Helper()
	reply := get(l.WithToken(token), "identity")
	require.Equal(l.t, http.StatusUnauthorized, reply.Status, "%s", reply.Body)
	require.NotContains(l.t, string(reply.Body), token)
}

func TestRevokingATokenEndsThoseIssuedForIt(t *testing.T) {
	l := start(t)
	token, err := l.admin.API.CreateToken(t.Context(), client.NewToken{Principal: "etl"})
	require.NoError(t, err)
	var first, second struct {
		Token string `json:"access_token"`
	}
	credentials := url.Values{"grant_type": {"client_credentials"}, "client_id": {"etl"}, "client_secret": {token.Secret}}
	l.oauth(credentials).Into(&first)
	l.oauth(url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "subject_token": {first.Token}}).Into(&second)
	require.Contains(t, string(get(l.WithToken(second.Token), "identity").OK().Body), `"etl"`)
	credentials.Set("client_id", "admin")
	require.Equal(t, http.StatusUnauthorized, l.oauth(credentials).Status)
	l.refuses(token.Secret[:len(token.Secret)-26] + first.Token[len(first.Token)-26:])

	_, err = l.admin.API.RevokeToken(t.Context(), token.ID)
	require.NoError(t, err)
	for _, secret := range []string{token.Secret, first.Token, second.Token, "junk"} {
		l.refuses(secret)
	}
	for _, reply := range []stack.Reply{get(l.admin, "tokens"), get(l.admin, "audit"), l.admin.Do(http.MethodDelete, "/api/v1/tokens/"+token.Secret, nil)} {
		require.NotContains(t, string(reply.Body), token.Secret[len(token.Secret)-26:])
	}

	_, expired, err := l.Access.CreateToken(l.Context(), catalog.Server, "etl", "", time.Microsecond)
	require.NoError(t, err)
	l.refuses(expired)
}

func TestOIDC(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	otherKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	l := startWith(t, access.OIDC{Issuer: server.URL, Audience: "tarn"})
	sign := func(key *rsa.PrivateKey, issuer, audience string, life time.Duration) string {
		return oidctest.SignIDToken(key, "k", oidc.RS256,
			fmt.Sprintf(`{"iss":%q,"aud":%q,"exp":%d,"sub":"admin","groups":["analysts"]}`, issuer, audience, time.Now().Add(life).Unix()))
	}
	_, err = l.admin.API.ChangeRole(t.Context(), "readers", client.RoleChange{
		AddMembers: []string{"group:analysts"}, AddGrants: []client.Grant{{Right: "read", Refs: "main", Namespaces: "sales"}},
	})
	require.NoError(t, err)

	user := l.WithToken(sign(key, server.URL, "tarn", time.Hour))
	user.REST("main").Load("sales.orders")
	l.forbidden(get(user, "roles"), "oidc:admin may not")

	l.refuses(sign(otherKey, server.URL, "tarn", time.Hour))
	l.refuses(sign(key, server.URL+"/other", "tarn", time.Hour))
	l.refuses(sign(key, server.URL, "other", time.Hour))
	l.refuses(sign(key, server.URL, "tarn", -time.Hour))
}
