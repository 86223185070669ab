package controls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// Resume returns the command resume.
func Resume(env term.Env) *cobra.Command {
	flags := controlFlags{clears: true}
	var only string
	cmd := &cobra.Command{
		Use:     "resume " + whichWorkloads,
		Short:   "Clear every pin, pause and rollback",
		Example: term.Examples(env, "Back to the newest schedule", "resume web", "Lift every pause, and keep pins and rollbacks", "resume -A --only pause"),
		RunE: func(cmd *cobra.Command, args []string) error {
			keys, ok := map[string][]string{"": control.Keys, "pin": {control.PinKey}, "pause": {control.PausedKey}, "rollback": {control.RollbackKey}}[only]
			if !ok {
				return fmt.Errorf("--only %s: write pin, pause or rollback", only)
			}
			return flags.run(cmd.Context(), env, args, func(s *inspect.Subject) (edit, error) {
				if only == "" {
					return resumeEdit(s, slices.Concat(keys, slices.Sorted(maps.Keys(s.Controls.Unknown)))), nil
				}
				return resumeEdit(s, keys), nil
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&only, "only", "", "clear one `CONTROL` alone: pin, pause or rollback")
	term.CompleteFlag(cmd, "only", "pin", "pause", "rollback")
	return cmd
}

func resumeEdit(s *inspect.Subject, keys []string) edit {
	e := edit{values: map[string]string{}, outcome: "has nothing to clear"}
	var cleared []string
	for _, key := range keys {
		if value, ok := s.ControlAnnotations[key]; ok {
			e.values[key], cleared = "", append(cleared, fmt.Sprintf("%s=%.40s", strings.TrimPrefix(key, settings.Prefix), value))
		}
	}
	if len(cleared) > 0 {
		e.outcome = "resumed: cleared " + strings.Join(cleared, ", ")
	}
	return e
}
