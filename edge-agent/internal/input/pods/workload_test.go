package pods

import (
	"strings"
	"testing"
	"time"
)

func TestWorkloads(t *testing.T) {
	for _, c := range []struct{ owner, label, want string }{
		{"ReplicaSet/cart-api-7d9c", "pod-template-hash", "Deployment/cart-api"},
		{"ReplicaSet/cart-7d9c", "rollouts-pod-template-hash", "Rollout/cart"},
		{"ReplicaSet/cart-7d9c", "", "ReplicaSet/cart-7d9c"},
		{"ReplicaSet/cart-v2", "pod-template-hash", "ReplicaSet/cart-v2"},
		{"Job/backup-db-29990000", "", "CronJob/backup-db"},
		{"Job/backup-20270109", "", "Job/backup-20270109"},
		{"Job/backup-1799500000", "", "Job/backup-1799500000"},
		{"Job/backup-31122026", "", "Job/backup-31122026"},
		{"Job/migrate-12", "", "Job/migrate-12"},
		{"StatefulSet/db", "", "StatefulSet/db"},
		{"StrimziPodSet/kafka", "", "StrimziPodSet/kafka"},
		{"Node/node-1", "", "/"},
	} {
		var o object
		kind, name, _ := strings.Cut(c.owner, "/")
		o.Metadata.Created = time.Date(2027, 1, 9, 0, 0, 0, 0, time.UTC)
		o.Metadata.Owners = []owner{{Kind: kind, Name: name, Controller: true}}
		o.Metadata.Labels = map[string]string{c.label: "7d9c"}
		if kind, name := workloadOf(&o); kind+"/"+name != c.want {
			t.Errorf("%s with %q: got %s/%s, want %s", c.owner, c.label, kind, name, c.want)
		}
	}
}
