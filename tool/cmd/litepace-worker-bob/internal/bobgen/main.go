// Command bobgen writes bob's models of the updates experiment's table into the
// directory models, from a server that it starts for the purpose.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/postgres"
)

// The generator's version must be that of bob in go.mod.
const generator = "github.com/stephenafamo/bob/gen/bobgen-psql@v0.41.1"

// config turns off everything but the models. The URL goes in the environment.
const config = `
no_tests: true
type_system: database/sql
psql: {schemas: [%[1]s], shared_schema: %[1]s}
plugins_preset: none
plugins:
  models: {disabled: false, destination: internal/models}
  enums: {disabled: false}
`

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "bobgen-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := postgres.Open(ctx, postgres.Options{}, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	updates, err := experiments.Load("updates")
	if err != nil {
		return err
	}
	schema, err := server.NewSchema(ctx, updates.Postgres.Schema)
	if err != nil {
		return err
	}
	endpoint, err := schema.Endpoint(0)
	if err != nil {
		return err
	}
	configFile := filepath.Join(dir, "bobgen.yaml")
	if err := os.WriteFile(configFile, fmt.Appendf(nil, config, endpoint.Schema), 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "run", generator, "--config", configFile)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "PSQL_DSN="+endpoint.URL)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
