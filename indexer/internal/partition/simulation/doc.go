// Package simulation has only tests. They run the real partition owner, regrouping
// and pipelines against a modelled agent, broker and engine, under seeded faults.
package simulation
