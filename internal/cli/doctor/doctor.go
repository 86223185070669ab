// Package doctor is the command that gathers what package checks judges.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/checks"
	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
)

// A gatherer gathers what the checks judge.
type gatherer struct{ *kube.Inspector }

// A diagnosis is all that doctor found.
type diagnosis struct {
	Findings  []checks.Finding `json:"findings"`
	Workloads int              `json:"deployments"`
	Errors    int              `json:"errors"`
	Warnings  int              `json:"warnings"`
}

// Command returns the command doctor.
func Command(env term.Env) *cobra.Command {
	var flags kube.Flags
	var output term.OutputFlag
	var strict bool
	cmd := &cobra.Command{
		Use:   "doctor [NAME...]",
		Short: "Check the install, Prometheus and each opted-in workload",
		Long: `Check the install, Prometheus and each opted-in workload, and say how to fix
what is found. The exit code is 2 if there is an error among the findings.

It changes nothing. It tries the webhook with a dry run, and reads a release's
Secret to see whether a Helm chart sets replicas. A check that you lack the
rights for becomes a note. Like findings are grouped, but not with -o.`,
		Example: term.Examples(env, "The install, and every namespace", "doctor -A", "As a gate before helm upgrade", "doctor web --strict",
			"Through a port-forward to Prometheus", "doctor --prometheus-url http://localhost:9090"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := flags.Inspect(cmd.Context(), env)
			if err != nil {
				return err
			}
			d, err := gatherer{in}.diagnose(cmd.Context(), args)
			if err = errors.Join(err, term.PrintResult(env.Out, output, d, func() string { return d.text(in.Namespace) })); err != nil {
				return err
			}
			if d.Errors > 0 || strict && d.Warnings > 0 {
				return term.ExitWith(term.ExitUnhealthy, fmt.Errorf("doctor found %s", d.tally()))
			}
			return nil
		},
		ValidArgsFunction: flags.CompleteNames,
	}
	flags.Register(cmd)
	flags.RegisterMany(cmd)
	flags.RegisterConfig(cmd)
	output.Register(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 2 on a warning too")
	return cmd
}

// diagnose checks what it can, even where some workloads cannot be read.
func (in gatherer) diagnose(ctx context.Context, names []string) (diagnosis, error) {
	subjects, err := in.Subjects(ctx, names, func(s *inspect.Subject) bool { return s.Managed() || s.Annotated() })
	subjects = slices.DeleteFunc(subjects, func(s *inspect.Subject) bool {
		idle := !s.Managed() && len(s.Policy.Settings.Problems) == 0 && s.Policy.Settings.LeftOut.Cause == ""
		if idle && len(names) > 0 {
			err = errors.Join(err, in.ErrNotOptedIn(s))
		}
		return idle
	})
	checked := in.gatherWorkloads(ctx, subjects)
	d := diagnosis{Findings: []checks.Finding{}, Workloads: len(checked)}
	concerned := in.concernedInstalls()
	if len(concerned) == 0 {
		var others []string
		for _, other := range in.Installs.Found {
			others = append(others, other.ConfigMap.Namespace)
		}
		d.Findings = append(d.Findings, checks.NoInstall(cmp.Or(in.Namespace, strings.Join(in.Scope(), ", ")), others, in.Installs.Err)...)
		concerned = []kube.Install{in.Serving(kube.Installs{}, in.Namespace)}
	}
	for _, found := range concerned {
		if found.ConfigMap != nil {
			findings := in.gatherInstall(ctx, found).Check()
			d.Findings = append(d.Findings, findings...)
			noWebhook := slices.ContainsFunc(findings, func(f checks.Finding) bool { return f.Check == "webhook" && f.Severity != checks.OK })
			for _, one := range checked {
				one.NoWebhook = one.NoWebhook || noWebhook && found.Config.Serves(one.Namespace)
			}
		}
		if cfg := in.WithFlags(found).Config; found.Err == nil && (found.ConfigMap != nil || cfg.Prometheus.URL != "") {
			served := slices.DeleteFunc(slices.Clone(checked), func(p *checks.Workload) bool {
				return !p.Policy.Settings.Scaled() || in.Serving(in.Installs, p.Namespace).ConfigMap != found.ConfigMap
			})
			d.Findings = append(d.Findings, in.gatherPrometheus(ctx, cfg, served).Check()...)
		}
	}
	for _, one := range checked {
		d.Findings = append(d.Findings, one.Check()...)
	}
	d.Findings = checks.Once(d.Findings)
	for i, finding := range d.Findings {
		d.Findings[i].Fix = in.FixInSameCluster(finding.Fix)
		switch finding.Severity {
		case checks.Error:
			d.Errors++
		case checks.Warning:
			d.Warnings++
		}
	}
	return d, err
}

// concernedInstalls are those that serve the scope. One whose configuration is broken may be among them.
func (in gatherer) concernedInstalls() []kube.Install {
	var serving, broken []kube.Install
	for _, found := range in.Installs.Found {
		if found.Err != nil {
			broken = append(broken, found)
		} else if slices.ContainsFunc(in.Scope(), found.Config.Serves) {
			serving = append(serving, found)
		}
	}
	if len(serving) > 0 && !slices.Contains(in.Scope(), "") {
		return serving
	}
	return append(serving, broken...)
}

func (d diagnosis) tally() string {
	return term.Counted(d.Errors, "error") + " and " + term.Counted(d.Warnings, "warning")
}

func (d diagnosis) text(namespace string) string {
	var b strings.Builder
	var heading string
	for _, finding := range checks.Grouped(d.Findings) {
		if finding.Heading() != heading {
			heading = finding.Heading()
			b.WriteString("\n" + term.Fill("", heading))
		}
		severity := string(finding.Severity)
		if finding.Severity == checks.Error {
			severity = "ERROR"
		}
		b.WriteString(term.Fill(fmt.Sprintf("  %-8s ", severity), finding.Check+": "+finding.Message))
		b.WriteString(fixText(finding.Fix))
	}
	where := "all namespaces"
	if namespace != "" {
		where = "namespace " + namespace
	}
	fmt.Fprintf(&b, "\n%s", term.Fill("", fmt.Sprintf("Checked %s in %s: %s.", term.Counted(d.Workloads, "workload"), where, d.tally())))
	return b.String()[1:]
}

// fixText keeps the command that a fix ends in on one line, so that it can be pasted.
func fixText(fix string) string {
	const label = "      fix: "
	command := kube.ClosingCommand.FindString(fix)
	switch {
	case fix == "":
		return ""
	case command == "":
		return term.Fill(label, fix)
	case command == fix:
		return label + command + "\n"
	}
	return term.Fill(label, strings.TrimSuffix(fix, command)) + strings.Repeat(" ", len(label)) + command + "\n"
}
