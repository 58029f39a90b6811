package servers

import (
	"context"
	"path/filepath"
)

const rsyslogWrapper = `#!/bin/sh
root=$(dirname "$0")
libraries=$(echo "$root"/usr/lib/*-linux-*)
LD_LIBRARY_PATH=$libraries exec "$root/usr/sbin/rsyslogd" -M "$libraries/rsyslog" "$@"
`

// Rsyslog gives the path of Debian's rsyslogd, with its modules for TLS and Kafka, and the libraries that a small Debian lacks.
func Rsyslog(ctx context.Context) (string, error) {
	dir, err := download("rsyslog", func(dir string) error {
		return unpackDebian(ctx, dir, "rsyslogd", rsyslogWrapper,
			"rsyslog", "rsyslog-gnutls", "rsyslog-kafka", "libestr0", "libfastjson4", "liblognorm5", "librdkafka1")
	})
	return filepath.Join(dir, "rsyslogd"), err
}
