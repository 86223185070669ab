package controls

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// Pin returns the command pin.
func Pin(env term.Env) *cobra.Command {
	var flags controlFlags
	var length, until string
	var atLeast bool
	cmd := &cobra.Command{
		Use:   "pin " + whichWorkloads + " COUNT",
		Short: "Hold an exact count, or a floor, for a while",
		Long: `Hold an exact count for a while, whatever the schedule and live usage say. It
needs --for or --until. The minimum and the maximum still apply. With
--at-least, and always under an HPA, a pin is a floor that load may go past.`,
		Example: term.Examples(env, "Run 12 replicas for two hours", "pin web 12 --for 2h", "Or more, if load asks for them", "pin web 12 --at-least --for 2h", "Until six, in the workload's time zone", "pin web 12 --until 18:00"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("give a name and a count, as in %s web 12 --for 2h", cmd.CommandPath())
			}
			count, err := settings.ParseCount(args[len(args)-1])
			if err != nil {
				return fmt.Errorf("the last argument is the count: %w", err)
			}
			end, err := pinEnd(env.Now(), length, until)
			if err != nil {
				return err
			}
			return flags.run(cmd.Context(), env, args[:len(args)-1], func(s *inspect.Subject) (edit, error) {
				return pinEdit(s, control.Pin{Replicas: count, AtLeast: atLeast, Until: end(s.Zone())})
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&length, "for", "", "the `DURATION` of the pin, such as 90m or 2h")
	cmd.Flags().BoolVar(&atLeast, "at-least", false, "let load raise the count above the pin")
	cmd.Flags().StringVar(&until, "until", "", "or its end, a `TIME` in the workload's zone or in RFC 3339")
	return cmd
}

// pinEnd checks the flags, and returns the end of the pin in any zone.
func pinEnd(now time.Time, length, until string) (func(*time.Location) time.Time, error) {
	if (length == "") == (until == "") {
		return nil, errors.New("a pin needs one end; give either --for 2h or --until 18:00")
	}
	if until != "" {
		if _, err := calendar.ParseUpcoming(until, now, time.UTC); err != nil {
			return nil, fmt.Errorf("--until: %w", err)
		}
		return func(zone *time.Location) time.Time {
			end, _ := calendar.ParseUpcoming(until, now, zone)
			return end
		}, nil
	}
	end, err := endAfter(now, length)
	return func(*time.Location) time.Time { return end }, err
}

func endAfter(now time.Time, length string) (time.Time, error) {
	d, err := calendar.ParseDuration(length)
	if err != nil || d < time.Second {
		return now, fmt.Errorf("--for %s: write a duration of 1s or more, such as 90m or 2h", length)
	}
	return now.Add(d).Round(time.Second), nil
}

func pinEdit(s *inspect.Subject, pin control.Pin) (edit, error) {
	count, end := pin.Replicas, pin.Until
	value := pin.Describe() + " until " + end.UTC().Format(time.RFC3339)
	if _, err := control.ParsePin(value, s.Now); err != nil {
		return edit{}, err
	}
	if !end.After(s.Now) {
		return edit{}, fmt.Errorf("the pin would end at %s, which is past; give a later time", s.Clock(end))
	}
	e := edit{values: map[string]string{control.PinKey: value}, outcome: control.Controls{Pin: &pin}.Describe(control.PinKey, s.Clock)}
	switch bounds := s.Policy.Settings; {
	case bounds.LeftOut.SleepOnly:
		e.warning = "it only keeps it awake at its own count, as " + bounds.LeftOut.Cause
	case count > bounds.MaxReplicas:
		e.warning = fmt.Sprintf("it will stop at the maximum of %d; raise %s", bounds.MaxReplicas, s.MaximumName())
	case pin.AtLeast:
	case count < bounds.MinReplicas && !bounds.MinIsDefault:
		e.warning = fmt.Sprintf("it will stop at the minimum of %d; lower that first", bounds.MinReplicas)
	case s.Status.HPA == "" && count < s.Replicas && s.ScaleRules.NeverScaleDown != "":
		e.warning = s.ScaleRules.NeverScaleDown.Meaning() + "; use kubectl scale if you are sure"
	case s.Status.HPA != "":
		e.warning = fmt.Sprintf("HPA %s may still scale above the pin; lower its maxReplicas to stop that", s.Status.HPA)
	}
	return e.warnIfOutranked(s), nil
}
