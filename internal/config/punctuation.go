package config

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Inside brackets and braces, the parser takes a lone - or a closing : for syntax if a comma or
// a bracket follows. In a config for logs they are text, as in {user: -} and [ERROR:, WARN:].
// So a filler is put after them for the parser, and taken out of the values again.

const filler = "\uE000\uE001"

var closingPunctuation = regexp.MustCompile(`([\s\[{,]-|[^\s"'\[\]{},]:)([,\]}])`)

func padPunctuation(text []byte) []byte {
	// Neighbours such as -,-, share a comma, so the first pass finds only every other one.
	for range 2 {
		text = closingPunctuation.ReplaceAll(text, []byte("${1}"+filler+"${2}"))
	}
	return text
}

func unpadPunctuation(node *yaml.Node) {
	node.Value = strings.ReplaceAll(node.Value, filler, "")
	for _, child := range node.Content {
		unpadPunctuation(child)
	}
}
