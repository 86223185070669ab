// Package cli wires the commands to the packages that do the work, and prints their results.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/account"
	"github.com/tidetable/tidetable/internal/cli/components"
	"github.com/tidetable/tidetable/internal/cli/controls"
	"github.com/tidetable/tidetable/internal/cli/doctor"
	"github.com/tidetable/tidetable/internal/cli/offline"
	"github.com/tidetable/tidetable/internal/cli/status"
	"github.com/tidetable/tidetable/internal/cli/term"
)

// completerName is the program that kubectl asks for a plugin's completions. It is a link to the plugin.
const completerName = "kubectl_complete-tidetable"

// Main runs a command on the process's own streams and clock, and returns its exit code.
func Main(program term.Program, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cobra.EnableCommandSorting = false
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return Run(ctx, term.Env{Program: program, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Now: time.Now}, args)
}

// Run runs a command, and returns its exit code.
func Run(ctx context.Context, env term.Env, args []string) int {
	root := newRoot(env)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(env.Err, "error:", term.Printable(err.Error()))
	return term.ExitCode(err)
}

func newRoot(env term.Env) *cobra.Command {
	root := &cobra.Command{
		Use:           "tidetable",
		Short:         "Scale Kubernetes workloads before their load arrives",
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
	addGroup(root, "Try it, with nothing installed:", offline.Demo(env), offline.Forecast(env), offline.Backtest(env), offline.Rightsize(env))
	addGroup(root, "Inspect and control:", status.Status(env), status.Show(env), status.History(env), doctor.Command(env),
		controls.Pin(env), controls.Pause(env), controls.Rollback(env), controls.Resume(env), controls.Release(env))
	addGroup(root, "Count the cost:", account.Report(env), account.Outlook(env))
	if env.Program == term.Standalone {
		addGroup(root, "Run in the cluster:", components.Planner(env), components.Applier(env), components.Webhook(env), components.Preflight(env), components.Placeholder())
	}
	root.AddCommand(newVersionCommand(env))
	// The plugin is completed by kubectl's own script.
	root.CompletionOptions.DisableDefaultCmd = env.Program == term.Plugin
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
