package heartbeat

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

func TestVersion1StaysReadable(t *testing.T) {
	stored, err := os.ReadFile("testdata/heartbeat.v1")
	if err != nil {
		t.Fatal(err)
	}
	beat, err := Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	want := &fleetpb.Heartbeat{
		Version: 1, Host: "web-1", Release: "1.0.0", Config: "5e1f07a2", Labels: "env=prod", Interval: 15, Stopped: true, Paused: true,
		Problem: "a fault", Files: 10, Rate: 11, BehindBytes: 12, BehindSeconds: 13, LostBytes: 14,
		Flows: []*fleetpb.Flow{{Topic: "tailrace", Partition: 2, Rate: 3}}, Details: beat.Details,
	}
	wantDetails := &fleetpb.Details{StateDir: "/var/lib/tailrace", Started: 1798761600, SpoolBytes: 3, Files: []*fleetpb.File{
		{Path: "/var/log/a.log", Source: "app", State: "failing", Reason: "why", Offset: 5, Behind: 6},
	}}
	var details fleetpb.Details
	if err := details.UnmarshalVT(beat.Details); err != nil || !proto.Equal(beat, want) || !proto.Equal(&details, wantDetails) {
		t.Errorf("read %v with %v: %v", beat, &details, err)
	}
}

func TestOtherRecordsAreRefused(t *testing.T) {
	for value, want := range map[string]string{"": "not a heartbeat", `{"host":"a"}`: "not a heartbeat", "\x08\x01": "not a heartbeat", "\x08\x02": "upgrade"} {
		if _, err := Decode([]byte(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", value, err)
		}
	}
}

func TestClipKeepsBothEnds(t *testing.T) {
	got := Clip("/a\xff" + strings.Repeat("日", 500) + ".log")
	if len(got) > MaxText || !utf8.ValidString(got) || !strings.HasPrefix(got, "/a\uFFFD日") || !strings.HasSuffix(got, "日.log") || Clip(got) != got {
		t.Errorf("got %q", got)
	}
}

func TestTheLongestTopicHasHeartbeats(t *testing.T) {
	if err := kafkaclient.ValidateTopic(Topic(strings.Repeat("a", 249)).Name); err != nil {
		t.Error(err)
	}
}
