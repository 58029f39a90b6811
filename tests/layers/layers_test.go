// Package layers_test keeps the imports pointing the way that docs/architecture.md says.
package layers_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tailrace-logs/tailrace/"

// A package belongs to the longest folder that it is in, and may import that one and those after it.
var layers = map[string][]string{
	"edge-agent/internal/": {"admin", "input", "ship", "checkpoint", "settings"},
	"indexer/internal/": {
		"reindex", "inspect/verify", "wiring", "retention", "reindex/promote", "reindex/replay", "fleet", "deadletter", "inspect", "settings",
		"source/archive", "source/kafka/consumer", "source/kafka", "partition", "deliver", "health", "pipeline", "regroup", "source", "glob", "period",
	},
}

func layerOf(folders []string, path string) int {
	for ; !slices.Contains(folders, path); path = path[:strings.LastIndex(path, "/")] {
		if !strings.Contains(path, "/") {
			return -1
		}
	}
	return slices.Index(folders, path)
}

func TestImportsPointOneWay(t *testing.T) {
	for root, folders := range layers {
		listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+root+"...").Output()
		if err != nil || len(listed) == 0 {
			t.Fatalf("no packages in %s: %v", root, err)
		}
		for line := range strings.Lines(string(listed)) {
			paths := strings.Fields(line)
			importer := strings.TrimPrefix(paths[0], module+root)
			layer := layerOf(folders, importer)
			if layer < 0 {
				t.Errorf("%s is in no layer; give it its place in this test", importer)
			}
			for _, path := range paths[1:] {
				if imported, ours := strings.CutPrefix(path, module+root); ours && layerOf(folders, imported) < layer {
					t.Errorf("%s imports %s, which comes before it", importer, imported)
				}
			}
		}
	}
}
