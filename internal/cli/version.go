package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/term"
)

// version and commit are set with -ldflags "-X github.com/tidetable/tidetable/internal/cli.version=v1.0.0".
var version, commit string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// buildInfo falls back on what the Go toolchain recorded.
func buildInfo() build {
	b := build{Version: version, Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(b.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = cmp.Or(b.Commit, setting.Value)
			}
		}
	}
	b.Version = cmp.Or(b.Version, "(devel)")
	return b
}

func newVersionCommand(env term.Env) *cobra.Command {
	var output term.OutputFlag
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b := buildInfo()
			return term.PrintResult(env.Out, output, b, func() string {
				return term.Labelled("Version", b.Version) + term.Labelled("Commit", b.Commit) + term.Labelled("Built by", fmt.Sprintf("%s, for %s", b.Go, b.Platform))
			})
		},
	}
	output.Register(cmd)
	return cmd
}
