// Command servers is `make up` and `make down`.
package main

import (
	"context"
	"fmt"

	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

type up struct{ servers.Set }

func (c *up) Run(ctx context.Context) error {
	if err := c.Up(ctx); err != nil {
		return err
	}
	for _, broker := range c.Cluster() {
		fmt.Printf("%-22s %s\n", broker.Name, broker.Address)
	}
	fmt.Printf("%-22s archive: {%s}\n", c.S3().Name, servers.S3Keys(c.S3().Address, "logs"))
	engine := c.Search()
	fmt.Printf("%-22s %s\nData and logs are in %s until `make down`.\n", engine.Name, engine.URL(), c.Dir())
	return nil
}

type down struct{ servers.Set }

func (c *down) Run() error { return c.Down() }

func main() {
	cli.Main("servers", "Run a real Kafka, search engine and S3 server on loopback.", &struct {
		Up   up   `cmd:"" help:"Fetch what is missing, start the servers and wait until they answer."`
		Down down `cmd:"" help:"Stop the servers and delete their data."`
	}{})
}
