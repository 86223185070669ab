package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/doctor"
	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// A diagnosis is all that doctor found.
type diagnosis struct {
	Findings    []doctor.Finding `json:"findings"`
	Deployments int              `json:"deployments"`
	Errors      int              `json:"errors"`
	Warnings    int              `json:"warnings"`
}

func newDoctorCommand(env Env) *cobra.Command {
	var flags clusterFlags
	var output outputFlag
	var strict bool
	cmd := &cobra.Command{
		Use:   "doctor [NAME...]",
		Short: "Check the install, Prometheus and each opted-in Deployment",
		Long: `Check the install, Prometheus and each opted-in Deployment, and say how to fix
what is found. The exit code is 2 if there is an error among the findings.

It changes nothing. It tries the webhook with a dry run, and reads a release's
Secret to see whether a Helm chart sets replicas. A check that you lack the
rights for becomes a note.`,
		Example: examples(env, "The install, and every namespace", "doctor -A", "As a gate before helm upgrade", "doctor web --strict",
			"Through a port-forward to Prometheus", "doctor --prometheus-url http://localhost:9090"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := flags.inspect(cmd.Context(), env)
			if err != nil {
				return err
			}
			d, err := in.diagnose(cmd.Context(), args)
			if err = errors.Join(err, printResult(env.Out, output, d, func() string { return d.text(in.namespace) })); err != nil {
				return err
			}
			if d.Errors > 0 || strict && d.Warnings > 0 {
				return exitError{fmt.Errorf("doctor found %s", d.tally()), exitUnhealthy}
			}
			return nil
		},
		ValidArgsFunction: flags.completeNames,
	}
	flags.register(cmd)
	flags.registerMany(cmd)
	flags.registerConfig(cmd)
	output.register(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 2 on a warning too")
	return cmd
}

// diagnose checks what it can, even where some Deployments cannot be read.
func (in *inspector) diagnose(ctx context.Context, names []string) (diagnosis, error) {
	subjects, err := in.subjects(ctx, names, func(s *inspect.Subject) bool { return s.Managed() || settings.Annotated(s.Object.GetAnnotations()) })
	subjects = slices.DeleteFunc(subjects, func(s *inspect.Subject) bool {
		idle := !s.Managed() && len(s.Policy.Settings.Problems) == 0
		if idle && len(names) > 0 {
			err = errors.Join(err, errNotOptedIn(s))
		}
		return idle
	})
	patients := in.gatherDeployments(ctx, subjects)
	d := diagnosis{Findings: []doctor.Finding{}, Deployments: len(patients)}
	concerned := in.concernedInstalls()
	if len(concerned) == 0 {
		var others []string
		for _, other := range in.installs.found {
			others = append(others, other.home.Namespace)
		}
		d.Findings = append(d.Findings, doctor.NoInstall(cmp.Or(in.namespace, strings.Join(in.scope(), ", ")), others, in.installs.err)...)
		concerned = []install{in.serving(installs{}, in.namespace)}
	}
	for _, found := range concerned {
		if found.home != nil {
			d.Findings = append(d.Findings, in.gatherInstall(ctx, found).Check()...)
		}
		if cfg := in.withFlags(found).config; found.err == nil && (found.home != nil || cfg.Prometheus.URL != "") {
			served := slices.DeleteFunc(slices.Clone(patients), func(p *doctor.Deployment) bool {
				return !p.Managed() || in.serving(in.installs, p.Namespace).home != found.home
			})
			d.Findings = append(d.Findings, in.gatherPrometheus(ctx, cfg, served).Check()...)
		}
	}
	for _, patient := range patients {
		d.Findings = append(d.Findings, patient.Check()...)
	}
	for i, finding := range d.Findings {
		d.Findings[i].Fix = closingCommand.ReplaceAllStringFunc(finding.Fix, in.inSameCluster)
		switch finding.Severity {
		case doctor.Error:
			d.Errors++
		case doctor.Warning:
			d.Warnings++
		}
	}
	return d, err
}

// concernedInstalls are those that serve the scope. One whose configuration is broken may be among them.
func (in *inspector) concernedInstalls() []install {
	var serving, broken []install
	for _, found := range in.installs.found {
		if found.err != nil {
			broken = append(broken, found)
		} else if slices.ContainsFunc(in.scope(), found.config.Serves) {
			serving = append(serving, found)
		}
	}
	if len(serving) > 0 && !slices.Contains(in.scope(), "") {
		return serving
	}
	return append(serving, broken...)
}

func (d diagnosis) tally() string {
	return counted(d.Errors, "error") + " and " + counted(d.Warnings, "warning")
}

func (d diagnosis) text(namespace string) string {
	var b strings.Builder
	for i, finding := range d.Findings {
		if i == 0 || finding.Subject != d.Findings[i-1].Subject {
			fmt.Fprintf(&b, "\n%s\n", finding.Subject)
		}
		severity := string(finding.Severity)
		if finding.Severity == doctor.Error {
			severity = "ERROR"
		}
		b.WriteString(fill(fmt.Sprintf("  %-8s ", severity), finding.Check+": "+finding.Message))
		b.WriteString(fixText(finding.Fix))
	}
	where := "all namespaces"
	if namespace != "" {
		where = "namespace " + namespace
	}
	fmt.Fprintf(&b, "\n%s", fill("", fmt.Sprintf("Checked %s in %s: %s.", counted(d.Deployments, "Deployment"), where, d.tally())))
	return b.String()[1:]
}

var closingCommand = regexp.MustCompile(`(kubectl (-n|tidetable)|helm -n) .*$`)

// fixText keeps the command that a fix ends in on one line, so that it can be pasted.
func fixText(fix string) string {
	const label = "      fix: "
	command := closingCommand.FindString(fix)
	switch {
	case fix == "":
		return ""
	case command == "":
		return fill(label, fix)
	case command == fix:
		return label + command + "\n"
	}
	return fill(label, strings.TrimSuffix(fix, command)) + strings.Repeat(" ", len(label)) + command + "\n"
}
