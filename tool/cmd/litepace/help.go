package main

import (
	"fmt"
	"runtime"
	"strings"
)

// version is set by the Makefile.
var version = "devel"

func versionLine() string {
	return fmt.Sprintf("litepace %s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// example is a purpose, and what to type after "litepace" for it.
type example struct{ purpose, line string }

// examples formats a command's examples for its Help method.
func examples(list ...example) string {
	var text strings.Builder
	text.WriteString("Examples:\n")
	for _, e := range list {
		fmt.Fprintf(&text, "\n  # %s\n  litepace %s\n", e.purpose, e.line)
	}
	return text.String()
}
