package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/cmd/config"
)

// loadTLS returns the settings of the HTTP listener and of the Thrift ones, which are nil without TLS.
func loadTLS(settings config.Access) (web, thrift *tls.Config, err error) {
	if settings.TLSCert == "" {
		return nil, nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, nil, fmt.Errorf("tls-cert and tls-key: %w", err)
	}
	web = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	thrift = web.Clone()
	if settings.HMSClientCA == "" {
		return web, thrift, nil
	}
	authorities, err := os.ReadFile(settings.HMSClientCA)
	if err != nil {
		return nil, nil, fmt.Errorf("hms-client-ca: %w", err)
	}
	thrift.ClientAuth, thrift.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !thrift.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, nil, fmt.Errorf("hms-client-ca: %s holds no PEM certificate", settings.HMSClientCA)
	}
	return web, thrift, nil
}

// makeAdmin puts the first token in a new file that only the server's user can read, and never in a log.
func makeAdmin(ctx context.Context, service *access.Service, settings config.Access, log *slog.Logger) error {
	made, err := service.MakeAdmin(ctx, settings.NewAdminToken, func(secret string) error {
		if settings.AdminTokenFile == "" {
			return errors.New("there is no data directory to write the first admin's token to: give --admin-token-file")
		}
		file, err := os.OpenFile(settings.AdminTokenFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return fmt.Errorf("the admin's token needs a new file: %w", err)
		}
		_, err = file.WriteString(secret + "\n")
		return errors.Join(err, file.Sync(), file.Close())
	})
	if made && err == nil {
		log.Info("made a token for the principal admin; keep it elsewhere, and delete the file",
			"file", settings.AdminTokenFile)
	}
	return err
}

// guard keeps out other sites' web pages, which a browser on this machine would let reach a loopback
// port: directly, as Origin shows, or by pointing their own name at it, as Host shows.
func guard(insecure bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !insecure && !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			refuse(w, http.StatusForbidden, "forbidden", fmt.Sprintf("the host %q is not a loopback name: "+
				"use localhost or 127.0.0.1, or start the server with --insecure", r.Host))
			return
		}
		for _, origin := range r.Header.Values("Origin") {
			overTLS := (insecure || r.TLS != nil) && strings.EqualFold(origin, "https://"+r.Host)
			if !overTLS && !strings.EqualFold(origin, "http://"+r.Host) {
				refuse(w, http.StatusForbidden, "forbidden",
					fmt.Sprintf("web pages from the origin %q may not call this server", origin))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
