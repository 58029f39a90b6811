package journal

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	maxFollowers = 4
	// followIdle is how long a follower of a file that does not grow is kept.
	followIdle = time.Minute
)

// children starts journalctl, and keeps it running on the few files that grow, since a start costs as much as hundreds of entries.
type children struct {
	program   string
	units     units
	followers map[id]*follower
	starts    int
}

type follower struct {
	*journalctl
	path string
	used time.Time
}

// from begins at an entry. It is given the last one that was read, since journalctl cannot seek to one that is corrupt.
func from(f *file, seqnum uint64) []string {
	if seqnum == 0 {
		return nil
	}
	return []string{fmt.Sprintf("--cursor=s=%s;i=%x", f.Sequence, seqnum)}
}

// scan reads a file to its end. The child gets the open file, so that no rotation can put another in its place.
func (c *children) scan(ctx context.Context, f *file, args ...string) (*journalctl, error) {
	handle, err := f.open()
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	c.starts++
	return launch(ctx, c.program, c.units, handle, patience, append([]string{"--file=/proc/self/fd/3"}, args...)...)
}

// follow gives the file's follower, or nil if it is to have none.
func (c *children) follow(ctx context.Context, f *file, seqnum uint64) *journalctl {
	if known := c.followers[f.File]; known != nil {
		known.used = time.Now()
		return known.journalctl
	}
	// journalctl takes the path for a glob, and needs it to be told of changes.
	if f.rotated() || len(c.followers) >= maxFollowers || strings.ContainsAny(f.path, `*?[{\`) {
		return nil
	}
	c.starts++
	// Without --merge, it would follow only the present boot.
	args := append(from(f, seqnum), "--file="+f.path, "--follow", "--no-tail", "--merge")
	child, err := launch(ctx, c.program, c.units, nil, followPatience, args...)
	if err != nil {
		return nil
	}
	// Once it prints, it has opened the path. Had the file been rotated by then, it would have the wrong one.
	if _, err := child.in.Peek(1); err != nil || f.moved() {
		child.close()
		return nil
	}
	c.followers[f.File] = &follower{child, f.path, time.Now()}
	return child
}

func (c *children) unfollow(file id) {
	if known := c.followers[file]; known != nil {
		known.close()
		delete(c.followers, file)
	}
}

// keep ends the followers that are idle, or whose files are not where they were.
func (c *children) keep(files []file) {
	paths := map[id]string{}
	for i := range files {
		if c.followers[files[i].File] != nil {
			paths[files[i].File] = files[i].path
		}
	}
	for file, known := range c.followers {
		if paths[file] != known.path || time.Since(known.used) > followIdle {
			c.unfollow(file)
		}
	}
}

func (c *children) close() { c.keep(nil) }
