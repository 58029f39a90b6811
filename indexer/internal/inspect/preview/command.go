package preview

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
)

// Options are the flags of `indexer preview`.
type Options struct {
	Config string `short:"c" placeholder:"FILE" help:"The config file. Without one, the auto step reads the file."`
	Origin
	Format  string `enum:"auto,table,json" default:"auto" help:"table, json, or auto: a table on a terminal or with --explain."`
	Rows    int    `default:"40" help:"The most rows of the table, and the most explanations."`
	Explain bool   `help:"Show what auto recognised, and where each failed event stopped matching."`
	File    string `arg:"" help:"The log file, or - for standard input."`
}

// Console is the standard streams of a command.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// Terminal says that Out is one.
	Terminal bool
}

// Run prints the documents that a file would become under the rules. CompleteOrigin must have succeeded.
func Run(ctx context.Context, console Console, rules *pipeline.Set, o Options) error {
	if o.File != "-" {
		opened, err := os.Open(o.File)
		if err != nil {
			return err
		}
		defer opened.Close()
		console.In = opened
	}
	file := File{Rules: rules.OnTopic(o.Topic), Origin: o.Proto(), ReadTime: time.Now()}
	report := new(Report)
	if o.Explain {
		report.Explanations = o.Rows
	}
	if o.Format == "json" || o.Format == "auto" && !o.Explain && !console.Terminal {
		return o.printJSON(ctx, console, file, report)
	}
	report.Rows = o.Rows
	err := file.Read(ctx, console.In, func(r *pipeline.Renderer) error {
		report.Add(r)
		return nil
	})
	if err != nil {
		return err
	}
	return report.Print(console.Out)
}

// printJSON keeps the explanations apart from the documents, which another program may be reading.
func (o *Options) printJSON(ctx context.Context, console Console, file File, report *Report) error {
	out := bufio.NewWriterSize(console.Out, 256<<10)
	var line []byte
	err := file.Read(ctx, console.In, func(r *pipeline.Renderer) error {
		line = AppendLine(line[:0], r)
		if o.Explain {
			report.Add(r)
		}
		_, err := out.Write(line)
		return err
	})
	err = errors.Join(err, out.Flush())
	if err != nil || !o.Explain {
		return err
	}
	return report.Print(console.Err)
}

// CompleteOrigin fills in what an agent on this host would say of the file, and checks the result.
func (o *Options) CompleteOrigin() error {
	host, hostErr := os.Hostname()
	path, pathErr := filepath.Abs(o.File)
	o.Host = cmp.Or(o.Host, host)
	o.Path = cmp.Or(o.Path, path)
	o.Timezone = cmp.Or(o.Timezone, zone.Host())
	return errors.Join(hostErr, pathErr, o.Check())
}
