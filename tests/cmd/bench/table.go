package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// figure is one cell of one run.
type figure struct {
	name  string
	value float64
}

func cpuPerGB(cpu time.Duration, bytes int64) float64 { return cpu.Seconds() * 1e9 / float64(bytes) }

// table prints rows as they come, in Markdown, under a new heading whenever the columns change.
type table struct{ columns []string }

func (t *table) row(label string, runs [][]figure) {
	columns, cells, rules := []string{""}, []string{label}, []string{"---"}
	for i, f := range runs[0] {
		var values []float64
		for _, run := range runs {
			values = append(values, run[i].value)
		}
		columns, cells, rules = append(columns, f.name), append(cells, summary(values)), append(rules, "---")
	}
	if !slices.Equal(columns, t.columns) {
		if t.columns != nil {
			fmt.Println()
		}
		t.columns = columns
		t.print(columns)
		t.print(rules)
	}
	t.print(cells)
}

func (t *table) print(cells []string) {
	var line strings.Builder
	for i, cell := range cells {
		fmt.Fprintf(&line, "| %-*s ", max(18, len([]rune(t.columns[i]))), cell)
	}
	fmt.Println(line.String() + "|")
}

func summary(values []float64) string {
	slices.Sort(values)
	lowest, highest := format(values[0]), format(values[len(values)-1])
	if lowest == highest {
		return lowest
	}
	return fmt.Sprintf("%s (%s–%s)", format(median(values)), lowest, highest)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// format keeps three significant digits, and every digit of a whole number.
func format(value float64) string {
	if math.IsNaN(value) {
		return "–"
	}
	decimals := 0
	if value != math.Trunc(value) {
		decimals = max(0, 2-int(math.Floor(math.Log10(math.Abs(value)))))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
