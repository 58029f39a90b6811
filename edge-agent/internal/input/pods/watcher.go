package pods

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// Every node has an agent, so they back off further than from Kafka. A log that waits cuts the pause short.
	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// hurryEvery is the least time that a request gets before a waiting log has it made again.
	hurryEvery = 3 * time.Second
)

// watcher keeps a cache up to date: it lists the pods, and then watches them from that list's version on.
type watcher struct {
	settings    string
	api         *api
	annotations []string
	log         *zap.Logger
	outages     *outage.Tracker
	cache       cache
	stop        func()

	mu        sync.Mutex
	askedAt   time.Time               // when the latest request began
	interrupt context.CancelCauseFunc // ends the present watch or pause

	// Only the watcher's goroutine uses the rest.
	version  string // of the last event, or "" if a list is needed
	silences int    // how many watches in a row were given up with nothing heard
}

var errSilent = errors.New("the watch may be dead")

func startWatcher(settings string, api *api, annotations []string, log *zap.Logger) *watcher {
	w := &watcher{settings: settings, api: api, annotations: annotations, log: log, outages: outage.NewTracker(log), interrupt: func(error) {}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
	return w
}

func (w *watcher) run(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := w.listAndWatch(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			w.outages.Fail(w.subject(), err)
		}
		if err == nil && time.Since(began) >= hurryEvery { // A server that ends each watch at once is backed off from too.
			pause = firstPause
		}
		w.sleep(ctx, pause/2+rand.N(pause/2))
	}
}

func (w *watcher) subject() string {
	if w.api.Server == "" {
		return "The Kubernetes API server"
	}
	return "The Kubernetes API server at " + w.api.Server
}

// listAndWatch gives nil if the watch ends in one of the ways that are usual.
func (w *watcher) listAndWatch(ctx context.Context) error {
	if w.version == "" {
		if err := w.list(ctx); err != nil {
			return err
		}
	}
	w.noteRequest()
	ctx, cancel := w.interruptible(ctx)
	defer cancel()
	events, err := w.api.watch(ctx, w.version)
	if err == nil {
		defer events.close()
		err = w.follow(events)
	}
	if errors.Is(context.Cause(ctx), errSilent) {
		w.noteSilence()
		if events == nil {
			return errors.New("it does not answer")
		}
		return nil
	}
	if refusal, refused := errors.AsType[*status](err); refused && refusal.outdatesVersion() {
		w.version = ""
		return nil
	}
	return err
}

// outdatesVersion says that the server no longer has the events after a version, or has not got that far.
func (s *status) outdatesVersion() bool {
	return s.Code == http.StatusGone || strings.Contains(s.Message, "Too large resource version")
}

func (w *watcher) list(ctx context.Context) (err error) {
	w.noteRequest()
	listed := map[string]*pod{}
	w.version, err = w.api.list(ctx, func(o *object) {
		p := w.read(o)
		listed[p.uid] = p
	})
	if err == nil {
		w.cache.replace(listed)
	}
	return err
}

// follow applies events until the watch ends. If its connection was only cut, the next request shows whether the server is away.
func (w *watcher) follow(events *reply) error {
	w.noteWorking()
	for {
		kind, o, err := events.next()
		switch {
		case errors.Is(err, errEnded):
			return nil
		case errors.Is(err, errUnreadable):
			w.version = "" // The same event would come again.
			return err
		case err != nil:
			return err
		}
		switch kind {
		case "ADDED", "MODIFIED":
			w.cache.put(w.read(o))
			w.noteWorking()
		case "DELETED":
			w.cache.delete(w.read(o))
		}
		w.version = o.Metadata.ResourceVersion
		w.silences = 0
	}
}

func (w *watcher) read(o *object) *pod {
	p := newPod(o, w.annotations)
	if known := w.cache.get(p.uid); len(p.leftOut) > 0 && (known == nil || len(known.leftOut) == 0) {
		w.log.Warn("a pod's labels and chosen annotations take more than 8KiB, so the longest are left out of its documents; choose fewer annotations",
			zap.String("pod", p.namespace+"/"+p.name), zap.Strings("left_out", p.leftOut))
	}
	return p
}

// noteWorking takes a node with no pods for a fault, since a server accepts any name and this is all that shows a wrong one.
func (w *watcher) noteWorking() {
	if w.cache.isEmpty() {
		w.outages.Fail(w.subject(), w.api.errNoPods())
	} else {
		w.outages.Clear(w.subject())
	}
}

// noteSilence first has the watch resumed, which also tells of the pods that came and went meanwhile. If that
// is silent too, a list follows, since a cluster that was restored from a backup has nothing to say after our version.
func (w *watcher) noteSilence() {
	w.silences++
	if w.silences > 1 {
		w.version = ""
	}
}

// hurry is called while a log waits for its pod. A watch can die with no sign, and this is when that matters.
func (w *watcher) hurry() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.askedAt) >= hurryEvery {
		w.interrupt(errSilent)
	}
}

func (w *watcher) noteRequest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.askedAt = time.Now()
}

func (w *watcher) interruptible(ctx context.Context) (context.Context, func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	w.interrupt = cancel
	return ctx, func() { cancel(nil) }
}

func (w *watcher) sleep(ctx context.Context, pause time.Duration) {
	ctx, cancel := w.interruptible(ctx)
	defer cancel()
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
