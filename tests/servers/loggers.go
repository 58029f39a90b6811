package servers

import (
	"context"
	"path/filepath"
)

const (
	log4jVersion   = "2.26.1"
	logbackVersion = "1.6.8"
)

// JavaWithLoggers gives the command of a Java 25 or newer that has Log4j 2 and Logback on its class path.
func JavaWithLoggers(ctx context.Context) (command []string, err error) {
	home, err := javaHome(ctx, 25)
	if err != nil {
		return nil, err
	}
	dir, err := download("log4j-"+log4jVersion+"-logback-"+logbackVersion, func(dir string) error {
		return fetchFromMaven(ctx, dir,
			artifact{"org.apache.logging.log4j", "log4j-core", log4jVersion, "jar"}, artifact{"ch.qos.logback", "logback-classic", logbackVersion, "jar"})
	})
	return []string{filepath.Join(home, "bin", "java"), "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(dir, "*")}, err
}
