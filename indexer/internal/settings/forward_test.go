package settings

import (
	"strings"
	"testing"
)

func TestAForwardConditionReadsOnlyFieldsThatAPipelineFills(t *testing.T) {
	const pipelines = "pipelines: [{match: shop, steps: [regex: '(?P<order>\\d+)']}, {match: pay, steps: [json: {target: payment}]}]\n"
	for test, want := range map[string]string{
		`event.datset == "a"`:                `did you mean "event.dataset"`,
		`order == "1" or log.levl == "INFO"`: `did you mean "log.level"`,
		`"a" in ordr`:                        `did you mean "order"`,
		`order == "1" and payment.any.key != nil and labels.team == "a" and log.level == "ERROR"`:   "",
		`log.offset > 0 and $env["@timestamp"] != nil and event.created != nil and log.part == nil`: "",
		`kubernetes.pod.name == "a" or log.syslog.facility.code == 4 or process.pid == 1`:           "",
		`http.response.status_code >= 500 and log.iostream == "stderr"`:                             "",
	} {
		_, err := load(t, brokers+engine+pipelines+"forward: [{topic: json, if: '"+test+"'}]", ToRun)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", test, err, want)
		}
	}
}
