package harness

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Browser is one window of a headless Chromium. Only one goroutine at a time may use the windows of one Chromium.
type Browser struct {
	*chromium
	session string
}

// Screen is the size of a window, in CSS pixels.
type Screen struct {
	Width, Height int
	IsPhone       bool
}

// Desktop and Phone are what a small laptop and a common phone have left for a page.
var Desktop, Phone = Screen{1280, 720, false}, Screen{390, 664, true}

// chromium is the process, driven by the DevTools protocol over a pipe.
type chromium struct {
	// Complaints are the uncaught exceptions, failed loads and breaches of policy so far, in any window.
	Complaints []string

	rig      *Rig
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
}

// Browser opens a URL at the size of a Desktop, in the Chromium on PATH, or the one that CHROMIUM names.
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

	b := &Browser{chromium: &chromium{rig: r, commands: commands, replies: replies, reader: bufio.NewReader(replies)}}
	return b.Window(url, Desktop)
}

// Window opens a URL in another window, which behaves as if it were in front.
func (c *chromium) Window(url string, screen Screen) *Browser {
	c.rig.T.Helper()
	b := &Browser{chromium: c}
	var tab struct{ TargetID, SessionID string }
	b.Call("Target.createTarget", map[string]any{"url": "about:blank", "newWindow": true}, &tab)
	b.Call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.Call("Runtime.enable", nil, nil)
	b.Call("Log.enable", nil, nil)
	b.Call("Emulation.setFocusEmulationEnabled", map[string]any{"enabled": true}, nil)
	b.Call("Emulation.setDeviceMetricsOverride", map[string]any{"width": screen.Width, "height": screen.Height, "mobile": screen.IsPhone, "deviceScaleFactor": 1}, nil)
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
	b.Call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true, "userGesture": true}, &reply)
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

// WaitForTexts returns once the elements that a selector finds have these texts.
func (b *Browser) WaitForTexts(selector string, want ...string) {
	b.rig.T.Helper()
	b.WaitFor(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector), strings.Join(want, "|"))
}

// WaitToSee returns once an element that the selector finds holds the text, and can be seen without scrolling.
// That means that its first 100 by 30 pixels are within the window, and neither covered nor clipped.
func (b *Browser) WaitToSee(selector, text string) {
	b.rig.T.Helper()
	b.WaitFor(fmt.Sprintf(`((all) => all.some((e) => {
		const box = e.getClientRects()[0];
		const isShown = (x, y) => e.contains(document.elementFromPoint(x, y));
		return box && e.textContent.includes(%[2]q) && isShown(box.left + 4, box.top + 4) && isShown(Math.min(box.right - 4, box.left + 100), Math.min(box.bottom - 4, box.top + 30));
	}) || %[1]q + " with " + %[2]q + " is not in view at width " + innerWidth + " among: " + all.map((e) => e.textContent))([...document.querySelectorAll(%[1]q)])`,
		selector, text), "true")
}

// Click waits for an element, scrolls to it if need be, and clicks it. It does so in one step, so that no redrawing can come between.
func (b *Browser) Click(selector string) {
	b.rig.T.Helper()
	b.WaitFor(fmt.Sprintf(`((e) => (e.scrollIntoView({block: "nearest"}), e.focus(), e.click(), "clicked"))(document.querySelector(%q))`, selector), "clicked")
}

// Press presses Tab, Enter or Escape.
func (b *Browser) Press(key string) {
	b.rig.T.Helper()
	event := map[string]any{"type": "keyDown", "key": key, "windowsVirtualKeyCode": map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]}
	if key == "Enter" {
		event["text"] = "\r"
	}
	b.Call("Input.dispatchKeyEvent", event, nil)
	event["type"] = "keyUp"
	b.Call("Input.dispatchKeyEvent", event, nil)
}

// Type replaces what a field holds, a character at a time.
func (b *Browser) Type(selector, text string) {
	b.rig.T.Helper()
	b.Click(selector)
	b.Eval(`document.activeElement.select()`)
	for _, character := range text {
		b.Call("Input.insertText", map[string]any{"text": string(character)}, nil)
	}
}
