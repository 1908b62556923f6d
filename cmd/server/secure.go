package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"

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
