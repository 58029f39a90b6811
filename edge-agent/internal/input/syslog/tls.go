package syslog

import (
	"crypto/tls"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// renewing reads the files for each handshake, so that a renewed certificate needs no reload.
// While they cannot be used, as between the copying of a certificate and of its key, the last good ones serve.
func renewing(files *settings.SyslogTLS, notes *notes) *tls.Config {
	if files == nil {
		return nil
	}
	var last atomic.Pointer[tls.Config]
	load := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, err := files.Load()
		if err != nil {
			notes.warn("cannot use the syslog source's TLS files; it goes on with those that it read before", zap.Error(err))
			if good := last.Load(); good != nil {
				return good, nil
			}
			return nil, err
		}
		if expiry := config.Certificates[0].Leaf.NotAfter; time.Now().After(expiry) {
			notes.warn("the syslog source's certificate has expired; renew it", zap.String("cert_file", files.CertFile), zap.Time("expired", expiry))
		}
		// A sender never reads. If it closed with a ticket unread, its kernel would reset the connection and drop what it had yet to send.
		config.SessionTicketsDisabled = true
		last.Store(config)
		return config, nil
	}
	_, _ = load(nil) // it logs its own error
	return &tls.Config{GetConfigForClient: load}
}
