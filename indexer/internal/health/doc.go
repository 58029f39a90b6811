// Package health says whether a consumer group's rules, replicas and output work, and where they do not.
//
// Each job of a replica counts its events in a Tally, and hands that to the replica's Ledger, which keeps the last
// few minutes. The replica publishes the ledger in a Report, and Merge makes an Overview of all replicas' reports.
package health
