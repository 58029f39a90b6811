// Package health says whether a consumer group's rules, replicas and output work, and where they do not.
package health
