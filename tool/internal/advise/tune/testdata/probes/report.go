package main

import (
	"context"
	"fmt"
	"os"
)

var ctx = context.Background()

// report prints one connection's settings on a line: its role, and a value for each PRAGMA named in the arguments.
func report(role string, ask func(query string) string) {
	fmt.Print(role)
	for _, name := range os.Args[2:] {
		fmt.Printf(" %s=%s", name, ask("PRAGMA "+name))
	}
	fmt.Println(" rows=" + ask("SELECT count(*) FROM t"))
}

const fill = "CREATE TABLE t AS SELECT 1 AS n"

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
