// Package term is what every command has of its terminal: the streams, the output flags and printing.
package term

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// A Program is the name that the commands run under.
type Program string

// The two binaries.
const (
	Standalone Program = "tidetable"
	Plugin     Program = "kubectl tidetable"
)

// An Env is all that a command takes from its process.
type Env struct {
	Program  Program
	In       io.Reader
	Out, Err io.Writer
	Now      func() time.Time
}

// Examples writes pairs of a comment and the arguments that it describes.
func Examples(env Env, pairs ...string) string {
	var blocks []string
	for i := 0; i+1 < len(pairs); i += 2 {
		blocks = append(blocks, fmt.Sprintf("  # %s\n  %s %s", pairs[i], env.Program, pairs[i+1]))
	}
	return strings.Join(blocks, "\n\n")
}

// CompleteFlag offers fixed values for a flag.
func CompleteFlag(cmd *cobra.Command, name string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// SetHeapGrowth sets the garbage collector's target, and gives way to GOGC.
func SetHeapGrowth(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
