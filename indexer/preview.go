package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/render"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/zone"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

type previewCommand struct {
	Config   string `short:"c" placeholder:"FILE" help:"The config file. Without one, each line is a document."`
	Source   string `default:"default" help:"The source that the file would belong to."`
	Encoding string `default:"utf-8" help:"The file's encoding."`
	Timezone string `help:"The zone of times that name none. Default: this host's."`
	File     string `arg:"" help:"The log file."`
}

func (c *previewCommand) Run(ctx context.Context, log *zap.Logger) error {
	s, err := settings.Load(c.Config, settings.ForRules, pipeline.Options{Log: log, Admit: new(rules.Admission).Admit})
	if err != nil {
		return err
	}
	origin, err := c.origin()
	if err != nil {
		return err
	}
	in, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err = preview.File{Rules: s.Rules, Origin: origin, ReadTime: time.Now()}.Read(ctx, in, func(r *render.Renderer) error {
		address := r.Address()
		if address.Index == "" {
			return nil
		}
		line := fmt.Appendf(out.AvailableBuffer(), `{"_index":"%s","_id":"`, address.Index)
		line = r.Parser().AppendDocument(append(address.AppendID(line), `","_source":`...))
		_, err := out.Write(append(line, "}\n"...))
		return err
	})
	return errors.Join(err, out.Flush())
}

func (c *previewCommand) origin() (origin *chunkpb.Origin, err error) {
	origin = &chunkpb.Origin{Source: c.Source, Encoding: c.Encoding, Timezone: cmp.Or(c.Timezone, zone.Host())}
	if _, err := zone.Load(origin.Timezone); err != nil {
		return nil, err
	}
	if origin.Host, err = os.Hostname(); err != nil {
		return nil, err
	}
	origin.Path, err = filepath.Abs(c.File)
	return origin, err
}
