package servers

import (
	"context"
	"path/filepath"
	"strings"
)

// condaPrograms gives the folder that holds the programs of conda-forge packages, such as "etcd"
// or "seaweedfs=4.0". They are fetched the first time, and cached under the packages' names.
func condaPrograms(ctx context.Context, packages ...string) (string, error) {
	name := strings.ReplaceAll(strings.Join(packages, "-"), "=", "-")
	dir, err := download(name, func(dir string) error { return fetchFromConda(ctx, dir, packages...) })
	return filepath.Join(dir, "bin"), err
}
