package kafkaclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/internal/credential"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// hidingSecrets takes the secret out of a broker's refusal of a login, in case the broker quotes it. That is done
// on the connection, since the client puts the broker's words in the error of every request that waits for the login.
func hidingSecrets(dial dialer, secrets *credential.Recent) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &hidingConn{Conn: conn, secrets: secrets}, nil
	}
}

// hidingConn relies on the client to write each request at once, and to log in only while no other response is due.
type hidingConn struct {
	net.Conn
	secrets *credential.Recent
	// due is set from a SaslAuthenticate request until its response is read.
	due    atomic.Pointer[kmsg.SASLAuthenticateResponse]
	unread bytes.Reader
}

// A request begins with its size, key and version, and a response with its size and correlation id.
const sizeBytes, headBytes = 4, 8

func (c *hidingConn) Write(request []byte) (int, error) {
	if len(request) > headBytes && kmsg.Key(binary.BigEndian.Uint16(request[sizeBytes:])) == kmsg.SASLAuthenticate {
		c.due.Store(&kmsg.SASLAuthenticateResponse{Version: int16(binary.BigEndian.Uint16(request[sizeBytes+2:]))})
	}
	n, err := c.Conn.Write(request)
	// The client does this itself for a bare TLS connection, whose Close would wait for a broker that takes nothing.
	if secure, ok := c.Conn.(*tls.Conn); ok && err != nil {
		_ = secure.NetConn().Close()
	}
	return n, err
}

func (c *hidingConn) Read(p []byte) (int, error) {
	if response := c.due.Swap(nil); response != nil {
		frame := make([]byte, sizeBytes)
		if _, err := io.ReadFull(c.Conn, frame); err != nil {
			return 0, err
		}
		rest, err := io.ReadAll(io.LimitReader(c.Conn, min(int64(binary.BigEndian.Uint32(frame)), 1<<20)))
		if err != nil {
			return 0, err
		}
		c.unread.Reset(c.hide(append(frame, rest...), response))
	}
	if c.unread.Len() > 0 {
		return c.unread.Read(p)
	}
	return c.Conn.Read(p)
}

// hide leaves a frame that it cannot read for the client to judge.
func (c *hidingConn) hide(frame []byte, response *kmsg.SASLAuthenticateResponse) []byte {
	head := headBytes
	if response.IsFlexible() {
		head++ // The header ends in an empty list of tags.
	}
	if len(frame) < head || response.ReadFrom(frame[head:]) != nil || response.ErrorCode == 0 || response.ErrorMessage == nil {
		return frame
	}
	response.ErrorMessage = new(c.secrets.Hide(*response.ErrorMessage))
	frame = response.AppendTo(frame[:head:head])
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizeBytes))
	return frame
}
