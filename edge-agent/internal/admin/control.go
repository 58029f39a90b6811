// Package admin is how operators see and steer an agent: commands over a socket in
// its state folder, heartbeats for the fleet view, and the import of Filebeat's offsets.
package admin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

const (
	controlTimeout = time.Minute
	// maxAddress is what every system allows for the path of a socket.
	maxAddress = 100
)

// ErrNotRunning means that nobody listens.
var ErrNotRunning = errors.New("no agent is running")

// Request is one command: status, pause, resume or rewind.
type Request struct {
	Command string         `json:"command"`
	Source  string         `json:"source,omitempty"`
	Globs   settings.Globs `json:"globs,omitempty"`
	Apply   bool           `json:"apply,omitempty"`
}

// Reply has the fields that its command fills.
type Reply struct {
	Error  string         `json:"error,omitempty"`
	Status *Status        `json:"status,omitempty"`
	Extent *follow.Extent `json:"extent,omitempty"`
	// More says that further entries of the status follow on the socket, one to a line, and then null.
	More bool `json:"more,omitempty"`
	// Entries are those further entries. There may be too many to hold at once. They can be read only once.
	Entries iter.Seq2[input.Entry, error] `json:"-"`
}

// Status is the output of the status command.
type Status struct {
	Running    bool   `json:"running"`
	KafkaError string `json:"kafka_error,omitempty"`
	input.Status
}

// Inputs are what commands act on: all inputs, and among them the files, which alone can be rewound.
type Inputs struct {
	*input.Set
	Files *follow.Input
}

// Execute carries a request out.
func (r Request) Execute(inputs *Inputs) (reply Reply) {
	var err error
	switch r.Command {
	case "status":
		reply.Status = &Status{Status: inputs.Summary()}
		reply.More = true
		reply.Entries = func(yield func(input.Entry, error) bool) {
			inputs.Entries()(func(entry input.Entry) bool { return yield(entry, nil) })
		}
	case "pause", "resume":
		err = inputs.SetPaused(r.Source, r.Command == "pause")
	case "rewind":
		reply.Extent = new(follow.Extent)
		*reply.Extent, err = inputs.Files.Rewind(r.Globs, r.Apply)
	default:
		err = fmt.Errorf("the running agent does not know the command %q; restart it on this release", r.Command)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

// Serve answers until stop is called. The caller holds the state folder's lock.
func Serve(stateDir string, answer func(Request) Reply) (stop func(), err error) {
	// The folder keeps others out from before the socket exists.
	folder := filepath.Join(stateDir, "control")
	if err := errors.Join(os.RemoveAll(filepath.Join(folder, "socket")), os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700)); err != nil {
		return nil, err
	}
	address, release, err := address(stateDir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", address)
	if err != nil {
		release()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for ctx.Err() == nil {
			if connection, err := listener.Accept(); err == nil {
				go serve(connection, answer)
			} else {
				time.Sleep(100 * time.Millisecond) // descriptors may have run out
			}
		}
	}()
	return func() {
		cancel()
		_ = listener.Close()
		release()
	}, nil
}

func serve(connection net.Conn, answer func(Request) Reply) {
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(controlTimeout))
	var request Request
	if err := json.NewDecoder(connection).Decode(&request); err == nil {
		_ = send(connection, answer(request)) // the caller may have left
	}
}

func send(connection net.Conn, reply Reply) error {
	out := bufio.NewWriter(connection)
	encoder := json.NewEncoder(out)
	if err := encoder.Encode(reply); err != nil || !reply.More {
		return cmp.Or(err, out.Flush())
	}
	_ = connection.SetDeadline(time.Time{}) // the caller's output may be going to a pager
	var entry input.Entry                   // one for all, as encoding puts it on the heap
	for next, err := range reply.Entries {
		entry = next
		if err == nil {
			err = encoder.Encode(&entry)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(encoder.Encode(nil), out.Flush())
}

// Call asks the agent that runs on a state folder.
func Call(stateDir string, request Request) (reply Reply, err error) {
	var connection net.Conn
	address, release, err := address(stateDir)
	if err == nil {
		defer release()
		connection, err = net.Dial("unix", address)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return reply, ErrNotRunning
	case errors.Is(err, fs.ErrPermission):
		return reply, fmt.Errorf("only the owner of %s may control its agent; run this as that user", stateDir)
	case err != nil:
		return reply, err
	}
	_ = connection.SetDeadline(time.Now().Add(controlTimeout))
	decoder := json.NewDecoder(connection)
	err = json.NewEncoder(connection).Encode(request)
	if err == nil {
		err = decoder.Decode(&reply)
	}
	if err == nil && reply.More {
		reply.Entries = receiveEntries(connection, decoder)
		return reply, nil
	}
	_ = connection.Close()
	if err != nil {
		return reply, fmt.Errorf("the agent did not answer: %w", err)
	}
	return reply, nil
}

func receiveEntries(connection net.Conn, decoder *json.Decoder) iter.Seq2[input.Entry, error] {
	return func(yield func(input.Entry, error) bool) {
		defer connection.Close()
		for {
			_ = connection.SetDeadline(time.Now().Add(controlTimeout))
			var entry *input.Entry
			if err := decoder.Decode(&entry); err != nil {
				yield(input.Entry{}, fmt.Errorf("the agent did not list all its files: %w", err))
				return
			}
			if entry == nil || !yield(*entry, nil) {
				return
			}
		}
	}
}

// EachEntry calls use for every entry of a status, in order.
func (r Reply) EachEntry(use func(input.Entry) error) error {
	for _, entry := range r.Status.Entries {
		if err := use(entry); err != nil {
			return err
		}
	}
	if !r.More {
		return nil
	}
	for entry, err := range r.Entries {
		if err == nil {
			err = use(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// address reaches a socket with a long path through a descriptor of its folder.
func address(stateDir string) (address string, release func(), err error) {
	address = filepath.Join(stateDir, "control", "socket")
	if len(address) <= maxAddress || runtime.GOOS != "linux" {
		return address, func() {}, nil
	}
	folder, err := os.Open(filepath.Dir(address))
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/socket", folder.Fd()), func() { _ = folder.Close() }, nil
}

// Join makes the status of a reply cover those of other agents, which must have all their entries in it.
func (r Reply) Join(others []Reply) Reply {
	for _, other := range others {
		if r.Status != nil && other.Status != nil {
			r.Status.Add(other.Status.Status)
			r.Status.Running = r.Status.Running || other.Status.Running
			r.Status.KafkaError = cmp.Or(r.Status.KafkaError, other.Status.KafkaError)
		}
	}
	return r
}
