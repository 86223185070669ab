package controls

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// Pause returns the command pause.
func Pause(env term.Env) *cobra.Command {
	var flags controlFlags
	var length, reason string
	cmd := &cobra.Command{
		Use:   "pause " + whichWorkloads,
		Short: "Stop all scaling, until resume or for a while",
		Long: `Stop all scaling, up as well as down, until resume or for a while. The count
stays where it is, and kubectl scale moves it. An HPA goes on scaling, above its
present minimum. A sleeping workload still wakes when its sleep ends.`,
		Example: term.Examples(env, "Take web over by hand", "pause web", "For two hours, and say why", `pause web --for 2h --reason "database migration"`,
			"See what pausing a whole cluster would touch", "pause -A --dry-run"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			pause := control.Pause{Reason: reason}
			if cmd.Flags().Changed("for") {
				if pause.Until, err = endAfter(env.Now(), length); err != nil {
					return err
				}
			}
			value, err := control.PauseText(pause.Until, reason)
			if err != nil {
				return fmt.Errorf("--reason: %w", err)
			}
			return flags.run(cmd.Context(), env, args, func(s *inspect.Subject) (edit, error) {
				return edit{values: map[string]string{control.PausedKey: value}, outcome: pause.Describe(s.Clock)}, nil
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&length, "for", "", "end the pause after this `DURATION`, such as 90m or 2h")
	cmd.Flags().StringVar(&reason, "reason", "", "a `TEXT` that show, the Event and the timetable give")
	return cmd
}
