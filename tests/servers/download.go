package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
)

var installCommands = map[string]string{
	"java":       "apt-get install default-jre-headless (macOS: brew install openjdk)",
	"mvn":        "apt-get install maven (macOS: brew install maven)",
	"unzip":      "apt-get install unzip",
	"micromamba": `"${SHELL}" <(curl -L micro.mamba.pm/install.sh) (macOS: brew install micromamba)`,
}

// run runs a prerequisite, and names it with its install command if it is missing.
func run(ctx context.Context, program string, args ...string) ([]byte, error) {
	if _, err := exec.LookPath(program); err != nil {
		return nil, fmt.Errorf("%s is not installed; install it with: %s", program, installCommands[program])
	}
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w\n%s", program, err, output)
	}
	return output, nil
}

// download gives the cached folder of that name, and has fill make it the first time.
func download(name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(cacheDir(), "downloads", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	turn, err := lock(dir+".lock", syscall.LOCK_EX)
	if err != nil {
		return "", err
	}
	defer turn.Close()
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "Fetching %s into %s\n", name, dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}

// fetchFromMaven copies artifacts and what they need at run time into dir.
func fetchFromMaven(ctx context.Context, dir string, artifacts ...artifact) error {
	pom := []byte("<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>servers</artifactId><version>1</version><dependencies>")
	for _, a := range artifacts {
		pom = fmt.Appendf(pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version><type>%s</type>",
			a.group, a.name, a.version, a.kind)
		if a.kind == "zip" { // which holds all that it needs
			pom = append(pom, "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"...)
		}
		pom = append(pom, "</dependency>"...)
	}
	if err := writeFiles(dir, map[string]string{"pom.xml": string(pom) + "</dependencies></project>"}); err != nil {
		return err
	}
	// Two Mavens that fill one local repository at once can spoil it.
	turn, err := lock(filepath.Join(filepath.Dir(dir), "maven.lock"), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer turn.Close()
	_, err = run(ctx, "mvn", "-q", "-B", "--strict-checksums", "-f", filepath.Join(dir, "pom.xml"), "dependency:copy-dependencies", "-DoutputDirectory="+dir)
	return err
}

type artifact struct{ group, name, version, kind string }

// unzipFromMaven unpacks a zip artifact in dir.
func unzipFromMaven(ctx context.Context, dir string, zip artifact) error {
	fetched := filepath.Join(dir, "fetched")
	if err := fetchFromMaven(ctx, fetched, zip); err != nil {
		return err
	}
	_, err := run(ctx, "unzip", "-q", filepath.Join(fetched, zip.name+"-"+zip.version+".zip"), "-d", dir)
	return errors.Join(err, os.RemoveAll(fetched))
}

// fetchFromConda makes dir an environment with the packages.
func fetchFromConda(ctx context.Context, dir string, packages ...string) error {
	_, err := run(ctx, "micromamba", append([]string{"create", "-q", "-y", "-p", dir, "-c", "conda-forge"}, packages...)...)
	return err
}

func condaJava(environment string) string { return filepath.Join(environment, "lib", "jvm") }

var javaProperties = regexp.MustCompile(`(?s)java\.home = ([^\n]+).*java\.specification\.version = (\d+)`)

// javaHome finds the Java on PATH, or fetches one if that is older than the version.
func javaHome(ctx context.Context, version int) (string, error) {
	output, err := run(ctx, "java", "-XshowSettings:properties", "-version")
	if err != nil {
		return "", err
	}
	if found := javaProperties.FindSubmatch(output); found != nil {
		if has, _ := strconv.Atoi(string(found[2])); has >= version {
			return string(found[1]), nil
		}
	}
	dir, err := download(fmt.Sprint("openjdk-", version), func(dir string) error { return fetchFromConda(ctx, dir, fmt.Sprint("openjdk=", version)) })
	if err != nil {
		return "", fmt.Errorf("the java on PATH is older than %d, and a newer one could not be fetched: %w", version, err)
	}
	return condaJava(dir), nil
}
