// Package archive keeps a topic's records for longer than Kafka does. A Reader gives them back, and
// Expire deletes the old ones. The package writer adds them, object is their format, and storage their place.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/indexer/internal/period"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/storage"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config is the archive section.
type Config struct {
	storage.Config `yaml:",inline"`
	Retention      period.Period `yaml:"retention"`
	// Wait is how long records gather in Kafka before they are archived. Without it the writer chooses.
	Wait time.Duration `yaml:"wait"`
	// Exclude has globs of the sources to leave out.
	Exclude []string `yaml:"exclude"`
	// Unredacted accepts that the archive holds what pipelines redact.
	Unredacted bool `yaml:"unredacted"`
}

// Shorthand implements config.Shorthand.
func (*Config) Shorthand() string { return "url" }

// Validate checks the keys, without connecting.
func (c *Config) Validate() error {
	errs := []error{c.Config.Validate()}
	if c.Wait != 0 && (c.Wait < 100*time.Millisecond || c.Wait > time.Hour) {
		errs = append(errs, config.At(fmt.Errorf("%v is out of range; use from 100ms to 1h", c.Wait), "wait"))
	}
	for i, pattern := range c.Exclude {
		if pattern == "" || !glob.Extended.Valid(pattern) || strings.Contains(pattern, ",") && !strings.Contains(pattern, "{") {
			errs = append(errs, config.At(fmt.Errorf("%q is neither a source's name nor a glob; write a list such as [payments, 'hr-*']", pattern), "exclude", i))
		}
	}
	return errors.Join(errs...)
}

// Excludes says whether a source's chunks are left out.
func (c *Config) Excludes(source string) bool {
	return len(c.Exclude) > 0 && glob.Extended.Selects(c.Exclude, source)
}

// Archive is the objects of some topics. Others may share its storage.
type Archive struct {
	Config Config
	Topics []string
	Store  storage.Store
}

// Open does not touch the storage yet.
func Open(c Config, topics []string) (*Archive, error) {
	store, err := storage.Open(c.Config)
	if err != nil {
		return nil, err
	}
	return &Archive{Config: c, Topics: slices.Compact(slices.Sorted(slices.Values(topics))), Store: store}, nil
}

// Object is an object that a listing has shown.
type Object struct {
	object.Name
	Size int64
}

func (a *Archive) String() string { return a.Config.String() }

// url gives what a user needs to find an object.
func (a *Archive) url(n object.Name) string { return a.String() + "/" + n.Key() }

// days gives the midnights that begin the days which have folders, in order.
func (a *Archive) days(ctx context.Context) (days []time.Time, err error) {
	folders, err := a.Store.Folders(ctx)
	for _, folder := range folders {
		if day, err := time.Parse(time.DateOnly, folder); err == nil {
			days = append(days, day)
		}
	}
	slices.SortFunc(days, time.Time.Compare)
	return days, err
}

// list visits the objects under a topmost folder. It passes over files that no writer has named.
func (a *Archive) list(ctx context.Context, folder, topic, partition string, visit func(Object)) error {
	return a.Store.List(ctx, folder+"/"+topic+"/"+partition, func(key string, size int64) {
		if name, ok := object.ParseKey(key); ok {
			name.Topic = topic // This lets go of the key.
			visit(Object{name, size})
		}
	})
}

// ListPartition visits a partition's objects from a day on, in no order.
func (a *Archive) ListPartition(ctx context.Context, topic string, partition int32, since time.Time, visit func(Object)) error {
	days, err := a.days(ctx)
	folders := []string{object.MixedFolder}
	for _, day := range days {
		if !day.Before(since) {
			folders = append(folders, day.Format(time.DateOnly))
		}
	}
	for _, folder := range folders {
		if err == nil {
			err = a.list(ctx, folder, topic, fmt.Sprintf("%d/", partition), visit)
		}
	}
	return err
}

// Index reads an object's index, and adds the bytes that it fetches to a count, which may be nil.
func (a *Archive) Index(ctx context.Context, o Object, fetched *atomic.Int64) (*object.Index, error) {
	index, err := object.ReadIndex(o.Size, a.fetcher(ctx, o, fetched))
	if err == nil && (index.First != o.First || index.End != o.End) {
		err = fmt.Errorf("%w: it holds other offsets than its name says", object.ErrDamaged)
	}
	return index, a.blame(o, err)
}

func (a *Archive) fetcher(ctx context.Context, o Object, fetched *atomic.Int64) object.Fetch {
	return func(at, size int64) ([]byte, error) {
		content := make([]byte, size)
		return content, a.fill(ctx, o, at, content, fetched)
	}
}

// fill reads a part of an object, and adds its size to fetched, which may be nil.
func (a *Archive) fill(ctx context.Context, o Object, at int64, content []byte, fetched *atomic.Int64) error {
	if fetched != nil {
		fetched.Add(int64(len(content)))
	}
	err := a.Store.Get(ctx, o.Key(), at, content)
	return cmp.Or(context.Cause(ctx), err)
}

// IsDamage tells a fault of one object from one of the storage.
func IsDamage(err error) bool {
	return errors.Is(err, object.ErrDamaged) || errors.Is(err, storage.ErrGone)
}

// blame names the object in an error, which may be nil.
func (a *Archive) blame(o Object, err error) error {
	switch {
	case err == nil:
		return nil
	case IsDamage(err):
		return fmt.Errorf("the object %s is %w. It has the records of %s; restore it from a backup, or choose times that leave it out", a.url(o.Name), err, span(o.Earliest, o.Latest))
	}
	return fmt.Errorf("cannot read %s: %w", a.url(o.Name), err)
}
