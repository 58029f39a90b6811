package wiring

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/testdoubles/wiringtest"
)

func TestFilesAreASinkAndAStoreButNoEngine(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\n")
	rig.Must(With(t.Context(), zap.NewNop(), rig.Config, time.Minute, func(ctx context.Context, s *Servers) error {
		catalog, err := s.Replays(ctx)
		if s.Sink == nil || s.Store == nil || s.RequireEngine() == nil || catalog.Engine != nil {
			t.Errorf("the servers are %+v, with the catalog %+v", s, catalog)
		}
		return err
	}))
}

func TestOnlyAnInterruptedJobsFailureGivesWayToTheCause(t *testing.T) {
	failure, cause := errors.New("failure"), errors.New("cause")
	ctx, end := context.WithCancelCause(t.Context())
	if err := blameContext(ctx, failure); !errors.Is(err, failure) {
		t.Errorf("a plain failure became %v", err)
	}
	end(cause)
	if err := blameContext(ctx, nil); err != nil {
		t.Errorf("success became %v", err)
	}
	interrupted, is := errors.AsType[*InterruptedError](blameContext(ctx, failure))
	if !is || interrupted.Error() != "cause" || !errors.Is(interrupted.Failure, failure) {
		t.Errorf("an interruption became %+v", interrupted)
	}
}

func TestCatNeedsOnlyBrokers(t *testing.T) {
	t.Parallel()
	rig := wiringtest.New(t, "one\ntwo\n")
	var out strings.Builder
	options := CatOptions{Format: inspect.Text, Timeout: time.Minute}
	if err := Cat(t.Context(), zap.NewNop(), &out, options); err == nil || !strings.Contains(err.Error(), "name the brokers") {
		t.Errorf("no brokers gave %v", err)
	}
	options.Brokers = rig.Broker.ListenAddrs()
	rig.Must(Cat(t.Context(), zap.NewNop(), &out, options))
	if out.String() != "web-1:/var/log/app.log: one\nweb-1:/var/log/app.log: two\n" {
		t.Errorf("it printed %q", &out)
	}
}

func TestCheckAsksForEveryTopicThatRunUses(t *testing.T) {
	needs := kafkaNeeds(&settings.Kafka{Topics: []string{"a", "b"}, Group: "g", DeadLetterTopic: "dead"})
	if needs.Group != "g" || len(needs.Read) != 2 || len(needs.Write) != 1 || needs.Write[0].Name != "dead" || len(needs.Fleet.Read) != 4 || needs.Fleet.Write[0].Name != "g-health" {
		t.Fatalf("it asks for %+v, and for the fleet %+v", needs, needs.Fleet)
	}
}
