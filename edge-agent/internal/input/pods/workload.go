package pods

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// replicaSetOwners are the kinds that run pods through ReplicaSets, by the label that holds the end of a ReplicaSet's name.
var replicaSetOwners = []struct{ label, kind string }{
	{"pod-template-hash", "Deployment"},
	{"rollouts-pod-template-hash", "Rollout"},
}

// workloadOf tells what runs a pod from the name of its controller, since reading that object would take further rights.
func workloadOf(o *object) (kind, name string) {
	i := slices.IndexFunc(o.Metadata.Owners, func(o owner) bool { return o.Controller && max(len(o.Kind), len(o.Name)) <= maxName })
	if i < 0 {
		return "", ""
	}
	controller := o.Metadata.Owners[i]
	switch controller.Kind {
	case "Node": // It owns the static pods.
		return "", ""
	case "ReplicaSet":
		for _, above := range replicaSetOwners {
			if name, found := strings.CutSuffix(controller.Name, "-"+o.Metadata.Labels[above.label]); found {
				return above.kind, name
			}
		}
	case "Job":
		if name, suffix, found := strings.CutLast(controller.Name, "-"); found && isScheduledTime(suffix, o.Metadata.Created) {
			return "CronJob", name
		}
	}
	return controller.Kind, controller.Name
}

// isScheduledTime says whether the end of a Job's name is what a CronJob puts there: minutes since 1970.
// Read as such, a build number or a date such as 20270109 lies before there were CronJobs, or after the pod was made.
func isScheduledTime(suffix string, podCreated time.Time) bool {
	minutes, err := strconv.ParseInt(suffix, 10, 32)
	scheduled := time.Unix(60*minutes, 0)
	return err == nil && scheduled.UTC().Year() >= 2021 && scheduled.Before(podCreated.Add(24*time.Hour))
}
