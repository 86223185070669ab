// Command kubectl-tidetable is the kubectl plugin that inspects and controls Tidetable.
package main

import (
	"os"

	"github.com/tidetable/tidetable/internal/cli"
)

func main() {
	os.Exit(cli.Main(cli.Plugin, os.Args[1:]))
}
