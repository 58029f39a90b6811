package main

import "testing"

func TestDevStdinIsStandardInput(t *testing.T) {
	c := runCommand{Brokers: []string{"127.0.0.1:1"}, StateDir: t.TempDir(), Globs: []string{"/dev/stdin"}}
	config, err := c.load()
	if err != nil || !config.Sources[0].Stdin {
		t.Errorf("got %+v, %v", config, err)
	}
}
