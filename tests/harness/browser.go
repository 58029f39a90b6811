package harness

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// Browser is one tab of a headless Chromium, driven by the DevTools protocol over a pipe.
type Browser struct {
	// Complaints are the uncaught exceptions, failed loads and breaches of policy so far.
	Complaints []string

	rig      *Rig
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	calls    int
}

// Browser opens a URL in the Chromium on PATH, or the one that CHROMIUM names.
func (r *Rig) Browser(url string) *Browser {
	r.T.Helper()
	theirCommands, commands, err := os.Pipe()
	r.Must(err)
	replies, theirReplies, err := os.Pipe()
	r.Must(err)
	profile, err := os.MkdirTemp("", "tailrace-chromium-")
	r.Must(err)
	command := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile,
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox") // it does not start as root otherwise
	}
	command.ExtraFiles, command.SysProcAttr = []*os.File{theirCommands, theirReplies}, dieWithParent()
	r.Must(command.Start())
	_, _ = theirCommands.Close(), theirReplies.Close()
	r.T.Cleanup(func() {
		_, _, _ = commands.Close(), replies.Close(), command.Process.Kill()
		_, _ = command.Wait(), os.RemoveAll(profile)
	})

	b := &Browser{rig: r, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.Call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.Call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.Call("Runtime.enable", nil, nil)
	b.Call("Log.enable", nil, nil)
	b.Call("Page.navigate", map[string]any{"url": url}, nil)
	return b
}

// Call runs a method of the protocol, and decodes its result unless that is nil.
func (b *Browser) Call(method string, params map[string]any, result any) {
	b.rig.T.Helper()
	b.calls++
	request, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
		Session string         `json:"sessionId,omitempty"`
	}{b.calls, method, params, b.session})
	b.rig.Must(err)
	_, err = b.commands.Write(append(request, 0))
	b.rig.Must(cmp.Or(err, b.replies.SetReadDeadline(time.Now().Add(b.rig.Patience))))
	for {
		text, err := b.reader.ReadBytes(0)
		b.rig.Must(err)
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		b.rig.Must(json.Unmarshal(text[:len(text)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown" || reply.Method == "Log.entryAdded":
			b.Complaints = append(b.Complaints, string(reply.Params))
		case reply.ID != b.calls:
		case reply.Error != nil:
			b.rig.T.Fatalf("%s: %s", method, reply.Error)
		default:
			if result != nil {
				b.rig.Must(json.Unmarshal(reply.Result, result))
			}
			return
		}
	}
}

// Eval gives the value of a JavaScript expression as text, which is <nil> if it throws.
func (b *Browser) Eval(expression string) string {
	b.rig.T.Helper()
	var reply struct{ Result struct{ Value any } }
	b.Call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true}, &reply)
	return fmt.Sprint(reply.Result.Value)
}

// WaitFor returns once the expression has the value.
func (b *Browser) WaitFor(expression, want string) {
	b.rig.T.Helper()
	var got string
	if !b.rig.poll(func() bool { got = b.Eval(expression); return got == want }) {
		b.rig.T.Fatalf("%s is %q, want %q; the browser complains of %v", expression, got, want, b.Complaints)
	}
}
