// Command tidetable is a predictive autoscaler for Kubernetes Deployments.
package main

import (
	"os"

	"github.com/tidetable/tidetable/internal/cli"
)

func main() {
	os.Exit(cli.Main(cli.Standalone, os.Args[1:]))
}
