// Command tidetable is a predictive autoscaler for Kubernetes workloads.
package main

import (
	"os"

	"github.com/tidetable/tidetable/internal/cli"
	"github.com/tidetable/tidetable/internal/cli/term"
)

func main() {
	os.Exit(cli.Main(term.Standalone, os.Args[1:]))
}
