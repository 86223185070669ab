// Package cli wires the commands to the packages that do the work, and prints their results.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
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

// completerName is the program that kubectl asks for a plugin's completions. It is a link to the plugin.
const completerName = "kubectl_complete-tidetable"

// The exit codes, beside 0.
const (
	exitFailed     = 1
	exitUnhealthy  = 2
	exitNotTakenUp = 3
)

// An exitError ends a command with a code other than exitFailed.
type exitError struct {
	error
	code int
}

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
	cobra.EnableCommandSorting = false
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return Run(ctx, Env{Program: program, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Now: time.Now}, args)
}

// Run runs a command, and returns its exit code.
func Run(ctx context.Context, env Env, args []string) int {
	root := newRoot(env)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(env.Err, "error:", printable(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailed
}

func newRoot(env Env) *cobra.Command {
	root := &cobra.Command{
		Use:           "tidetable",
		Short:         "Scale Kubernetes Deployments before their load arrives",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: string(env.Program)},
		Version:       buildInfo().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(env.In)
	root.SetOut(env.Out)
	root.SetErr(env.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	addGroup(root, "Try it, with nothing installed:", offlineCommands(env))
	addGroup(root, "Inspect and control:", operatorCommands(env))
	if env.Program == Standalone {
		addGroup(root, "Run in the cluster:", componentCommands(env))
	}
	root.AddCommand(newVersionCommand(env))
	// The plugin is completed by kubectl's own script.
	root.CompletionOptions.DisableDefaultCmd = env.Program == Plugin
	return root
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// examples writes pairs of a comment and the arguments that it describes.
func examples(env Env, pairs ...string) string {
	var blocks []string
	for i := 0; i+1 < len(pairs); i += 2 {
		blocks = append(blocks, fmt.Sprintf("  # %s\n  %s %s", pairs[i], env.Program, pairs[i+1]))
	}
	return strings.Join(blocks, "\n\n")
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
		newStatusCommand(env),
		newShowCommand(env),
		newHistoryCommand(env),
		newDoctorCommand(env),
		newPinCommand(env),
		newPauseCommand(env),
		newRollbackCommand(env),
		newResumeCommand(env),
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
