package controls

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// Rollback returns the command rollback.
func Rollback(env term.Env) *cobra.Command {
	var flags controlFlags
	var to string
	cmd := &cobra.Command{
		Use:   "rollback " + whichWorkloads,
		Short: "Follow an earlier schedule, or no forecast at all",
		Long: `Follow an earlier schedule, or no forecast at all, until resume or until that
revision runs out. Live usage and windows still count, and the count falls no
sooner than the scale-down delay allows.

previous is the last revision that differs materially from the newest, and
changes nothing where a revision is rolled back to already. default uses
default-replicas as the floor.`,
		Example: term.Examples(env, "Back to the last schedule that was different", "rollback web", "To one that history lists", "rollback web --to 7",
			"Take the whole fleet off its forecasts", "rollback -A --to default"),
		RunE: func(cmd *cobra.Command, args []string) error {
			to = strings.ToLower(to)
			if to != control.Previous && to != control.Default {
				if number, err := strconv.Atoi(to); err != nil || number < 1 {
					return fmt.Errorf("--to %s: write a revision's number, previous or default", to)
				}
				if len(kube.JoinKind(args)) != 1 {
					return errors.New("each workload numbers its own revisions; give one name, or --to previous or default")
				}
			}
			return flags.run(cmd.Context(), env, args, func(s *inspect.Subject) (edit, error) { return rollbackEdit(s, to) })
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&to, "to", control.Previous, "a `REVISION`, previous or default")
	term.CompleteFlag(cmd, "to", control.Previous, control.Default)
	return cmd
}

func rollbackEdit(s *inspect.Subject, to string) (edit, error) {
	earlier := s.Controls.Rollback
	// Once the planner has mended itself, previous names the bad revision.
	if to == control.Previous && earlier != nil && earlier.InForce() && s.Policy.Schedule != nil {
		to = strconv.Itoa(earlier.Revision)
	}
	number, err := control.ParseRollback(to, s.Revisions(), s.Now)
	if err != nil {
		return edit{}, err
	}
	value, e := control.Default, edit{outcome: fmt.Sprintf("rolled back to default-replicas (%d), with no forecast", s.Policy.Settings.DefaultReplicas)}
	if revision := control.Find(s.Revisions(), number); revision != nil {
		value, e.outcome = strconv.Itoa(number), fmt.Sprintf("rolled back to revision %d, planned %s", number, s.Clock(revision.PlannedAt))
		if !revision.Trusted && !revision.Outrun {
			e.warning = fmt.Sprintf("revision %d was not trusted, so default-replicas (%d) is the floor", number, s.Policy.Settings.DefaultReplicas)
		}
	}
	if raise := raisesMinimum(s); raise != "" && (value == control.Default || e.warning != "") {
		e.warning = strings.TrimPrefix(e.warning+"; "+raise, "; ")
	}
	if earlier != nil && earlier.Text == value && !earlier.InForce() {
		return edit{}, fmt.Errorf("ConfigMap %s has this value already, from when it was refused; run resume --only rollback, then this again", store.Name(s.Ref))
	}
	e.values = map[string]string{control.RollbackKey: value}
	return e.warnIfOutranked(s), nil
}

// raisesMinimum warns that default-replicas, which is often the count at opt-in, is about to hold an HPA up.
func raisesMinimum(s *inspect.Subject) string {
	set, floor := s.Policy.Settings, s.Status.Decision.Replicas
	held := min(set.DefaultReplicas, set.MaxReplicas)
	if s.Status.HPA == "" || held <= set.MinReplicas {
		return ""
	}
	effect := fmt.Sprintf("keeps the minimum of HPA %s at %d or more", s.Status.HPA, held)
	if held > floor {
		effect = fmt.Sprintf("raises the minimum of HPA %s from %d to %d", s.Status.HPA, floor, held)
	}
	return fmt.Sprintf("this %s, which is default-replicas; for the HPA's own minimum of %d, use release instead", effect, set.MinReplicas)
}
