package wiring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/writer"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// archiveStopTime is how long the archive has to stop. A hung mount must not keep the indexer from ending.
const archiveStopTime = 4 * time.Second

// whileArchiving runs index beside the archive's writer, if the config has an archive. Neither waits for the other,
// but under Once both must finish, and each may fail without cutting the other short.
func (s *Servers) whileArchiving(signalled context.Context, o RunOptions, index func() error) error {
	if s.Archive == nil {
		return index()
	}
	a, err := archive.Open(*s.Archive, s.Kafka.Topics)
	if err != nil {
		return err
	}
	w := writer.New(writer.Options{Archive: a, Connection: &s.Kafka.Connection, Group: s.Kafka.Group, SessionTimeout: s.Kafka.SessionTimeout, Once: o.Once}, s.Log, s.registry)
	s.replica.archive.Store(w)
	ctx, stop := context.WithCancel(signalled)
	defer stop()
	if o.Once {
		ctx, stop = w.Outages.UntilStuck(ctx, o.Timeout, w.Progress)
		defer stop()
	}
	ended := make(chan error, 1)
	expire := s.liveExpiry(nil).expireArchive
	go func() { ended <- w.Run(ctx) }()
	if !o.Once {
		go s.keepExpiring(ctx, "archive", expire)
	}
	err = index()
	if !o.Once {
		stop()
	}
	abandoned := make(chan error, 1)
	context.AfterFunc(ctx, func() { time.AfterFunc(archiveStopTime, func() { abandoned <- context.Cause(ctx) }) })
	var archiving error
	select {
	case archiving = <-ended:
	case archiving = <-abandoned:
	}
	switch {
	case !o.Once:
		return err
	case archiving == nil:
		return errors.Join(err, expire(signalled))
	case signalled.Err() != nil:
		return errStopped
	}
	return errors.Join(err, fmt.Errorf("the archive is not up to date: %w", archiving))
}

func (e expiry) expireArchive(ctx context.Context) error {
	if e.Archive == nil {
		return nil
	}
	a, err := archive.Open(*e.Archive, e.Kafka.Topics)
	if err != nil {
		return err
	}
	if past, err := a.Expire(ctx, time.Now(), true); len(past) == 0 {
		return err
	}
	// This host's clock alone must not delete anything, so the brokers' holds it back where agents' heartbeats show that.
	ahead, unknown := fleet.OwnSkew(ctx, &e.Kafka.Connection, e.Cluster.Admin, e.Kafka.Topics[0])
	if unknown != nil {
		ahead = 0
	}
	days, err := a.Expire(ctx, time.Now().Add(-max(0, ahead)), e.dryRun)
	for _, d := range days {
		e.say(fmt.Sprintf("%s the day %s of the archive %v, with %s (%v).", e.verb(), d.Day, a, english.Plural(d.Objects, "object", ""), config.Size(d.Bytes)))
	}
	return err
}
