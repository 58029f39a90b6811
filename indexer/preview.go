package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"
	"golang.org/x/term"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
)

type previewCommand struct {
	Config string `short:"c" placeholder:"FILE" help:"The config file. Without one, each line is a document."`
	preview.Origin
	Format  string `enum:"auto,table,json" default:"auto" help:"table, json, or auto: a table on a terminal or with --explain."`
	Rows    int    `default:"40" help:"The most rows of the table, and the most explanations."`
	Explain bool   `help:"Show where each failed event stopped matching."`
	File    string `arg:"" help:"The log file, or - for standard input."`
}

func (c *previewCommand) Run(ctx context.Context, log *zap.Logger) error {
	s, err := settings.Load(c.Config, settings.ForRules, pipeline.Options{Log: log, Admission: state.NewRehearsal()})
	if err = errors.Join(err, c.completeOrigin()); err != nil {
		return err
	}
	in := os.Stdin
	if c.File != "-" {
		if in, err = os.Open(c.File); err != nil {
			return err
		}
		defer in.Close()
	}
	file := preview.File{Rules: s.Rules, Origin: c.Proto(), ReadTime: time.Now()}
	report := new(preview.Report)
	if c.Explain {
		report.Explanations = c.Rows
	}
	if c.Format == "json" || (c.Format == "auto" && !c.Explain && !term.IsTerminal(int(os.Stdout.Fd()))) {
		return c.printLines(ctx, file, in, report)
	}
	report.Rows = c.Rows
	if err := file.Read(ctx, in, func(r *pipeline.Renderer) error { report.Add(r); return nil }); err != nil {
		return err
	}
	return report.Print(os.Stdout)
}

func (c *previewCommand) printLines(ctx context.Context, file preview.File, in io.Reader, report *preview.Report) error {
	out := bufio.NewWriterSize(os.Stdout, 256<<10)
	var line []byte
	err := file.Read(ctx, in, func(r *pipeline.Renderer) error {
		if line = preview.AppendLine(line[:0], r); c.Explain {
			report.Add(r)
		}
		_, err := out.Write(line)
		return err
	})
	if err = errors.Join(err, out.Flush()); err != nil || !c.Explain {
		return err
	}
	return report.Print(os.Stderr)
}

func (c *previewCommand) completeOrigin() error {
	host, hostErr := os.Hostname()
	path, pathErr := filepath.Abs(c.File)
	c.Host, c.Path, c.Timezone = cmp.Or(c.Host, host), cmp.Or(c.Path, path), cmp.Or(c.Timezone, zone.Host())
	return errors.Join(hostErr, pathErr, c.Check())
}
