package offline

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

type backtestFlags struct {
	files                    fileFlags
	set                      setFlag
	cluster                  kube.Flags
	capacity                 float64
	prices                   score.Prices
	last                     string
	output, timeline, report string
}

// Backtest returns the command backtest.
func Backtest(env term.Env) *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest (FILE | KIND/NAME... | -A)",
		Short: "Replay past load under Tidetable, an HPA and a fixed count",
		Long: `Replay past load against simulated pods, under Tidetable's own planning and
deciding code, the paper's method, an HPA and a fixed count. It says what each
costs, what it leaves unserved, and whether prediction helps.

FILE is a table of times and values, as for forecast. "-" is standard input. With a
guard, it also has a column named after the guard's query, and one named replicas.

KIND is deployment, statefulset or rollout.

A workload need not be opted in, and nothing need be installed or is written.
Its settings, requests, limits, start time and HPA are read from the cluster, and
its history from Prometheus. A URL such as http://NAME.NAMESPACE.svc:9090 is
reached through the API server. It gets one plan for its count and its size, which
keeps its HPA. -o patch prints that plan as patches to commit.`,
		Example: fmt.Sprintf(`  %[1]s backtest cpu.csv --capacity 0.5 --set application-time-to-start=3m
  %[1]s backtest deployment/web -n shop --report web.html
  %[1]s backtest deployment/web -n shop -o patch
  %[1]s backtest -A --core-hour-price 0.035 --gib-hour-price 0.004`, env.Program),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, env, args) },
	}
	f.files.own.Float64Var(&f.capacity, "capacity", 0, "the `load` that fills one replica's request, or the most that it can do, in the file's unit (default: a twentieth of its high load)")
	f.files.register(cmd)
	f.set.register(cmd)
	f.cluster.Register(cmd)
	f.cluster.RegisterMany(cmd)
	f.cluster.RegisterConfig(cmd)
	money.Register(cmd, &f.prices)
	flags := cmd.Flags()
	flags.StringVar(&f.last, "last", "", "the `span` to score, at the end of the history (default 7d, or half of a shorter history)")
	flags.StringVarP(&f.output, "output", "o", "table", "the format: `table|json|patch`")
	flags.StringVar(&f.timeline, "timeline", "", "write each policy's replicas every 15 s to this CSV `file`")
	flags.StringVar(&f.report, "report", "", "write a report with charts to this HTML `file`")
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command, env term.Env, args []string) error {
	last, err := f.check(cmd)
	// A replay makes much garbage and keeps little.
	term.SetHeapGrowth(300)
	if err != nil {
		return err
	}
	picksMany := f.cluster.AllNamespaces || f.cluster.Selector != ""
	switch hasFile := slices.ContainsFunc(args, isHistoryFile); {
	case len(args) == 0 && !picksMany && !cmd.Flags().Changed("namespace"):
		return errors.New("name what to replay: a history file, deployment/NAME or -A")
	case hasFile && picksMany:
		return errors.New("give a file, or -A or -l, and not both")
	case hasFile && len(args) > 1:
		return fmt.Errorf("backtest takes one history file, and got %d arguments; write a workload as deployment/NAME", len(args))
	case hasFile && f.output == "patch":
		return errors.New("-o patch is for a workload; name it as deployment/NAME")
	case hasFile:
		return f.runOnFile(cmd.Context(), env, args[0], last)
	case f.timeline != "" && len(args) != 1:
		return errors.New("--timeline takes one workload; name it as deployment/NAME")
	}
	if err := f.files.refuse(); err != nil {
		return err
	}
	return f.runOnCluster(cmd.Context(), env, args, last)
}

// isHistoryFile takes deploy/cpu.csv for a file if there is one, and a bare name always.
func isHistoryFile(arg string) bool {
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		return true
	}
	ref, err := kube.ParseArg(arg)
	return ref.Kind == nil && (err == nil || !otherKind.MatchString(arg))
}

// otherKind matches what may be of a kind that only the cluster knows.
var otherKind = regexp.MustCompile(`^[a-z][a-z0-9.-]*/[a-z0-9-]+$`)

// check refuses bad flags before any long work, and returns the span to score.
func (f *backtestFlags) check(cmd *cobra.Command) (time.Duration, error) {
	if f.output != "table" && f.output != "json" && f.output != "patch" {
		return 0, fmt.Errorf("--output is %q: use table, json or patch", f.output)
	}
	if cmd.Flags().Changed("capacity") && (!(f.capacity > 0) || math.IsInf(f.capacity, 1)) {
		return 0, fmt.Errorf("--capacity is %v: give the load that fills one replica's request, above 0", f.capacity)
	}
	if f.last == "" {
		return 0, nil
	}
	last, err := calendar.ParseDuration(f.last)
	if err == nil {
		err = backtest.CheckLast(last)
	}
	if err != nil {
		return 0, fmt.Errorf("--last: %w", err)
	}
	return last, nil
}
