package process

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// certificate makes one for a name and for loopback, which signs itself, and writes it with its key to path.
func certificate(t *testing.T, name, path string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	pair, err := tls.X509KeyPair(text, text)
	require.NoError(t, err)
	return pair
}

func TestTLSAndTheFirstAdmin(t *testing.T) {
	t.Parallel()
	dir, keys := t.TempDir(), t.TempDir()
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AddCert(certificate(t, "tarn", keys+"/server").Leaf)
	known, unknown := certificate(t, "etl", keys+"/etl"), certificate(t, "admin", keys+"/other")
	cmd := serveCommand(t, dir, "--auth", "--tls-cert", keys+"/server", "--tls-key", keys+"/server", "--hms-client-ca", keys+"/etl")
	var printed, logged strings.Builder
	cmd.Stderr = &logged
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.Contains(lines.Text(), "Data directory"); {
		printed.WriteString(lines.Text() + "\n")
	}
	addresses := regexp.MustCompile(`(?s)(https://\S+).*thrift://(\S+)`).FindStringSubmatch(printed.String())
	require.NotNil(t, addresses, printed.String())

	token, err := os.ReadFile(filepath.Join(dir, "admin-token"))
	require.NoError(t, err)
	info, err := os.Stat(filepath.Join(dir, "admin-token"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	secret := strings.TrimSpace(string(token))
	api, err := client.New(client.Config{Server: addresses[1], Token: secret, HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: trusted}}})
	require.NoError(t, err)
	_, err = api.ChangeRole(t.Context(), "loaders", client.RoleChange{AddMembers: []string{"etl"}, AddGrants: []client.Grant{{Right: "write", Refs: "*", Namespaces: "sales"}}})
	require.NoError(t, err)

	createDatabase := func(shown tls.Certificate, name string) error {
		config := trusted.Clone()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &shown, nil }
		socket, err := tls.Dial("tcp", addresses[2], config)
		require.NoError(t, err) // in TLS 1.3, the server's verdict comes later
		thrift := metastore.NewClient(socket)
		defer thrift.Close()
		return thrift.Call(t.Context(), "create_database", nil, metastore.Database{Name: name})
	}
	require.Error(t, createDatabase(unknown, "sales"))
	require.Error(t, createDatabase(tls.Certificate{}, "sales"))
	require.ErrorContains(t, createDatabase(known, "hr"), "etl lacks the right")
	require.NoError(t, createDatabase(known, "sales"))

	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	rest, _ := io.ReadAll(stdout)
	require.NoError(t, cmd.Wait())
	require.NotContains(t, printed.String()+string(rest)+logged.String(), secret)
	require.Contains(t, failToServe(t, dir, "--auth", "--new-admin-token"), "needs a new file")
}
