// Package cli wires the commands to the packages that do the work, and prints their results.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
	_ "time/tzdata" // The image has no zone files.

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

// Main runs a command on the process's own streams and clock, and returns its exit code.
func Main(program Program, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return Run(ctx, Env{Program: program, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Now: time.Now}, args)
}

// Run runs a command, and returns its exit code.
func Run(ctx context.Context, env Env, args []string) int {
	root := newRoot(env)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(env.Err, "error:", err)
		return 1
	}
	return 0
}

func newRoot(env Env) *cobra.Command {
	root := &cobra.Command{
		Use:           "tidetable",
		Short:         "Scale Kubernetes Deployments before their load arrives",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: string(env.Program)},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(env.In)
	root.SetOut(env.Out)
	root.SetErr(env.Err)
	root.AddCommand(offlineCommands(env)...)
	root.AddCommand(operatorCommands(env)...)
	if env.Program == Standalone {
		root.AddCommand(componentCommands(env)...)
	}
	return root
}

// offlineCommands need nothing installed in a cluster.
func offlineCommands(env Env) []*cobra.Command {
	return []*cobra.Command{
		newDemoCommand(env),
		newForecastCommand(env),
		newBacktestCommand(env),
	}
}

// operatorCommands inspect and control an install.
func operatorCommands(env Env) []*cobra.Command {
	return []*cobra.Command{
		newReleaseCommand(env),
	}
}

// componentCommands run inside the cluster.
func componentCommands(env Env) []*cobra.Command {
	return []*cobra.Command{
		newPlannerCommand(env),
		newApplierCommand(env),
		newWebhookCommand(env),
	}
}
