package wiring

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/grep"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// CatOptions are the flags of `indexer cat`.
type CatOptions struct {
	Config  string   `short:"c" placeholder:"FILE" help:"The config file. Without one, events are found as by default, and nothing is redacted."`
	Brokers []string `placeholder:"HOST:PORT" help:"The brokers, in place of the config's."`
	Topic   []string `placeholder:"NAME" help:"The topics, in place of the config's. Default: tailrace."`
	source.SelectionFlags
	Grep       string         `placeholder:"REGEXP" help:"Print only the events that hold a match, each of them whole."`
	IgnoreCase bool           `short:"i" help:"Let --grep match letters in any case."`
	KeepAll    *bool          `negatable:"" help:"Also print what keep and drop leave out. Default: only with --archive."`
	Format     inspect.Format `default:"text" enum:"text,raw,json" help:"text has the host and path before each line, raw has not, and json is one document a line."`
	Follow     bool           `short:"f" help:"Go on printing what arrives. Without --from, begin now."`
	Timeout    time.Duration  `default:"30s" help:"Fail when Kafka has been away for this long. With --follow, only at the start."`
}

// Cat prints the events that Kafka or the archive holds.
func Cat(signalled context.Context, log *zap.Logger, out io.Writer, o CatOptions) error {
	chosen, err := o.Resolve(time.Now())
	if err != nil {
		return err
	}
	search, err := o.search()
	if err != nil {
		return err
	}
	s, err := o.open(log)
	if err != nil {
		return err
	}
	defer s.Close()
	chunks, err := s.Chunks(o.Archive)
	if err != nil {
		return err
	}
	ctx, end := s.untilAway(signalled, o.Timeout)
	defer end()
	records, err := chunks.Find(ctx, &chosen)
	if err != nil {
		return blameContext(ctx, err)
	}
	if o.Follow && o.From == "" {
		records = source.Range{From: records.Ends}
	}
	if shortfall := records.Shortfall(); shortfall != "" {
		log.Warn(shortfall)
	}
	reader := chunks.Inspect(&chosen, records)
	reader.Search = search
	if o.Archive {
		chunks.Archive.Lends = true // An event is printed as it closes, and one that stays open is copied.
		defer func() { log.Debug("read the archive", zap.Int64("bytes", chunks.Archive.BytesRead())) }()
	}
	if !o.Follow {
		return cmp.Or(inspect.Cat(ctx, out, reader, o.Format), chunks.Gaps())
	}
	reader.Range.Ends = nil
	err = inspect.Cat(signalled, out, reader, o.Format)
	if signalled.Err() != nil {
		return nil
	}
	return err
}

// search gives nil if every event is to be printed.
func (o CatOptions) search() (*grep.Search, error) {
	if o.Grep == "" {
		return nil, nil
	}
	return grep.Compile(o.Grep, o.IgnoreCase)
}

// open gives servers with no output, so that a program that only reads needs none in its config. For the archive they have no Kafka either.
func (o CatOptions) open(log *zap.Logger) (*Servers, error) {
	switch {
	case o.Follow && o.To != "":
		return nil, errors.New("--follow has no end; leave out either it or --to")
	case o.Follow && o.Archive:
		return nil, errors.New("the archive is minutes behind, and cannot be followed; leave out either --follow or --archive")
	}
	loaded, err := settings.Load(o.Config, settings.ForRules, pipeline.Options{Log: log})
	if err == nil && *cmp.Or(o.KeepAll, &o.Archive) {
		loaded.Rules, err = loaded.Rules.KeepingAll(loaded.Options)
	}
	if err != nil {
		return nil, err
	}
	if len(o.Brokers) > 0 {
		loaded.Kafka.Brokers = o.Brokers
	}
	if len(o.Topic) > 0 {
		loaded.Kafka.Topics = o.Topic
	}
	if o.Archive {
		loaded.Kafka.Brokers = nil
		return openKafka(loaded, log)
	}
	if len(loaded.Kafka.Brokers) == 0 || len(loaded.Kafka.Topics) == 0 {
		return nil, errors.New("name the brokers and topics, with -c FILE or with --brokers HOST:PORT and --topic NAME")
	}
	if err := loaded.Kafka.Validate(); err != nil {
		return nil, err
	}
	return openKafka(loaded, log)
}
