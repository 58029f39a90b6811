package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

type panel struct {
	title string
	bars  []bar
}

// bar is as long as the median of its values, and has a whisker over their range.
type bar struct {
	name   string
	values []float64
}

// drawChart gives an SVG image. Each panel has a scale of its own.
func drawChart(title string, panels ...panel) []byte {
	const width, left, longest, row = 760, 200, 490, 22
	body, y := fmt.Appendf(nil, `<text x="16" y="28" font-size="17" font-weight="bold">%s</text>`+"\n", html.EscapeString(title)), 28
	for _, p := range panels {
		y += row * 3 / 2
		body = fmt.Appendf(body, `<text x="16" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(p.title))
		var most float64
		for _, b := range p.bars {
			most = max(most, slices.Max(b.values))
		}
		x := func(value float64) float64 { return left + longest*value/most }
		for _, b := range p.bars {
			y += row
			colour, middle, high := "#a8b0ba", median(b.values), slices.Max(b.values)
			if strings.HasPrefix(b.name, product) {
				colour = "#0b7285"
			}
			body = fmt.Appendf(body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(b.name))
			body = fmt.Appendf(body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, left, y-12, x(middle)-left, colour)
			body = fmt.Appendf(body, `<path d="M%.1f %dH%.1f" stroke="#222"/>`, x(slices.Min(b.values)), y-4, x(high))
			body = fmt.Appendf(body, `<text x="%.1f" y="%d">%s</text>`+"\n", x(high)+6, y, format(middle))
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#222">`+
		"\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%[3]s</svg>\n", width, y+row, body)
}
