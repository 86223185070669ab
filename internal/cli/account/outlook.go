package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// Outlook returns the command outlook.
func Outlook(env term.Env) *cobra.Command {
	var flags kube.Flags
	var output term.OutputFlag
	var prices score.Prices
	var at string
	var set []string
	cmd := &cobra.Command{
		Use:   "outlook [NAME...]",
		Short: "Say what a day will ask for, and whether that fits",
		Long: `Say what the workloads will ask for on a day: the peak in replicas, cores and
memory, and when. It is set against the nodes, the quotas and the maximums, and
what would be clipped is named.

A date beyond the schedule is forecast from the history of that weekday, with
its windows on top and no growth. Live usage may add to any count.`,
		Example: term.Examples(env, "Will the sale fit?", "outlook -A --at 2027-11-26", "What would a window do?", "outlook web --set 'windows=daily, x2'"),
		RunE: func(cmd *cobra.Command, args []string) error {
			term.SetHeapGrowth(200)
			if _, _, err := dayOf(at, env.Now(), time.UTC); err != nil && !errors.Is(err, errOver) {
				return err
			}
			in, err := flags.Inspect(cmd.Context(), env)
			if err != nil {
				return err
			}
			subjects, listErr := in.Subjects(cmd.Context(), args, (*inspect.Subject).Managed)
			if len(subjects) == 0 && listErr != nil {
				return listErr
			}
			p, err := readOutlook(cmd.Context(), in, subjects, at, set, prices)
			if err != nil {
				return err
			}
			if len(subjects) == 0 && !output.ForMachine() {
				in.SayNoneFound("opted-in workloads")
				return nil
			}
			return errors.Join(listErr, term.PrintResult(env.Out, output, p, p.text))
		},
		ValidArgsFunction: flags.CompleteNames,
	}
	flags.Register(cmd)
	flags.RegisterMany(cmd)
	flags.RegisterConfig(cmd)
	output.Register(cmd)
	money.Register(cmd, &prices)
	cmd.Flags().StringArrayVar(&set, "set", nil, "a setting to try as `key=value`, with the key of its annotation; nothing is written")
	cmd.Flags().StringVar(&at, "at", "", "the `DATE`, in the workloads' time zone or in UTC if they differ; with a time, the 24 hours from it (default now)")
	return cmd
}

var errOver = errors.New("is over; give a later day, or see what happened with report")

func dayOf(text string, now time.Time, zone *time.Location) (from, to time.Time, err error) {
	from = now.Truncate(time.Second)
	if text != "" {
		if from, err = calendar.ParseUpcoming(text, now, zone); err != nil {
			return from, to, fmt.Errorf("--at: %w", err)
		}
	}
	if to = from.In(zone).AddDate(0, 0, 1); !to.After(now) {
		return from, to, fmt.Errorf("--at %s %w", text, errOver)
	}
	return calendar.Later(from, now.Truncate(time.Second)), to, nil
}

func readOutlook(ctx context.Context, in *kube.Inspector, subjects []*inspect.Subject, at string, set []string, prices score.Prices) (*outlook, error) {
	for _, s := range subjects {
		if err := s.Try(set); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Key(), err)
		}
	}
	zone := time.UTC
	if len(subjects) > 0 && !slices.ContainsFunc(subjects, func(s *inspect.Subject) bool { return s.Zone().String() != subjects[0].Zone().String() }) {
		zone = subjects[0].Zone()
	}
	from, to, err := dayOf(at, in.Env.Now(), zone)
	if err != nil {
		return nil, err
	}
	p := &outlook{From: from.UTC(), To: to.UTC(), Items: make([]*demand, len(subjects)), zone: zone}
	if err := in.AddPods(ctx, subjects); err != nil {
		p.Notes = append(p.Notes, "Pods are sized by their templates: "+err.Error())
	}
	kube.ForEach(subjects, func(i int, s *inspect.Subject) {
		var failure error
		beyond := !s.Reaches(to)
		if beyond {
			s, failure = in.Project(ctx, s, from, to)
		}
		p.Items[i] = demandOf(s, from, to, beyond, failure)
	})
	capacity := in.Capacity(ctx, subjects)
	p.addUp(prices)
	p.fit(capacity)
	return p, nil
}
