// Command kubectl-tidetable is the kubectl plugin that inspects and controls Tidetable.
package main

import (
	"os"

	"github.com/tidetable/tidetable/internal/cli"
	"github.com/tidetable/tidetable/internal/cli/term"
)

func main() {
	os.Exit(cli.Main(term.Plugin, os.Args[1:]))
}
