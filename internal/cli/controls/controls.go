// Package controls holds the commands with which a person overrules Tidetable.
package controls

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

const whichWorkloads = "(NAME... | -l SELECTOR | --all | -A)"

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

// warnIfOutranked warns of what outranks a pin or a rollback.
func (e edit) warnIfOutranked(s *inspect.Subject) edit {
	switch {
	case s.Policy.Settings.Observe:
		e.warning = "this has no effect while its mode is observe; set " + settings.Prefix + "mode=active"
	case s.ScaleRules.NoWrite != "":
		e.warning = "this has no effect, as " + s.ScaleRules.NoWrite.Meaning()
	case s.Replicas == 0 && !s.Status.Sleep.Asleep:
		e.warning = "this has no effect while it is scaled to 0; scale it up with kubectl scale"
	case s.Policy.Paused && s.Status.Sleep.Asleep:
		e.warning = "while it is paused, this can only wake it; lift that with resume --only pause"
	case s.Policy.Paused:
		e.warning = "this has no effect while it is paused; lift that with resume --only pause"
	}
	return e
}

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
