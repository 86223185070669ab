package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/pflag"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs instead of checking them")

const (
	commandsPage = "../../docs/commands.md"
	settingsPage = "../../docs/settings.md"
	reasonsPage  = "../../docs/reasons.md"
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func checkGenerated(t *testing.T, path, want string) {
	t.Helper()
	const begin, end = "<!-- generated -->\n", "<!-- end -->\n"
	before, rest, _ := strings.Cut(readPage(t, path), begin)
	got, after, ok := strings.Cut(rest, end)
	switch {
	case !ok:
		t.Fatalf("%s lacks the lines %q and %q", path, begin, end)
	case *update:
		if err := os.WriteFile(path, []byte(before+begin+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("%s is out of date; run go test ./internal/cli -run Reference -update\n%s", path, cmp.Diff(got, want))
	}
}

func TestSettingsReference(t *testing.T) { checkGenerated(t, settingsPage, settings.Reference()) }

func TestReasonsReference(t *testing.T) {
	checkGenerated(t, reasonsPage, "\n## Reasons\n\n"+decide.Reference()+"\n## Problems\n\n"+problem.Reference())
}

func TestTheAlertsWatchTheProblemsThatNameThem(t *testing.T) {
	got, want := map[string]string{}, map[string]string{}
	for _, rule := range strings.Split(readPage(t, "../../manifests/chart/templates/_alerts.tpl"), "alert: ")[1:] {
		if codes := regexp.MustCompile(`tidetable_problem\{.*reason=~?"([^"]+)"`).FindStringSubmatch(rule); codes != nil {
			for code := range strings.SplitSeq(codes[1], "|") {
				got[code] = strings.Fields(rule)[0]
			}
		}
	}
	for _, kind := range problem.Kinds {
		if kind.Alert != "" {
			want[string(kind.Code)] = kind.Alert
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The page gives a flag that several commands share once, and leaves the long text, examples and the parts in the cluster to --help.
func TestCommandsReference(t *testing.T) {
	commands := newRoot(term.Env{Program: term.Plugin}).Commands()
	uses, shared := map[string]int{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { uses[f.Name+f.Usage]++ })
	}
	var b strings.Builder
	for _, cmd := range commands {
		own, names := pflag.NewFlagSet("", pflag.ContinueOnError), ""
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			switch {
			case f.Hidden || slices.Contains([]string{"context", "kubeconfig", "namespace"}, f.Name):
			case uses[f.Name+f.Usage] == 1 || shared.Lookup(f.Name) != nil && shared.Lookup(f.Name).Usage != f.Usage:
				own.AddFlag(f)
			default:
				names += " --" + f.Name
				if shared.Lookup(f.Name) == nil {
					shared.AddFlag(f)
				}
			}
		})
		if names != "" {
			names = "Also:" + names
		}
		parts := []string{cmd.Use, cmd.Short + ".", strings.TrimRight(own.FlagUsagesWrapped(110), "\n"), wordwrap.WrapString(names, 110)}
		fmt.Fprintf(&b, "\n### %s\n\n```text\n%s\n```\n", cmd.Name(), strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"))
	}
	checkGenerated(t, commandsPage, fmt.Sprintf("%s\n### Shared flags\n\n```text\n%s```\n", &b, shared.FlagUsagesWrapped(110)))
}

func TestTheSettingsPageShowsOnlyValidValues(t *testing.T) {
	page := readPage(t, settingsPage)
	firstCell := regexp.MustCompile("(?m)^\\| `([^`]+)`")
	for heading, key := range map[string]string{"Dates and times": "ignore", "Windows": "windows"} {
		_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		rows := firstCell.FindAllStringSubmatch(section, -1)
		if len(rows) == 0 {
			t.Errorf("%s has no examples", heading)
		}
		for _, row := range rows {
			if _, err := settings.FromPairs([]string{key + "=" + row[1]}); err != nil {
				t.Error(err)
			}
		}
	}
	_, err := calendar.Holidays("")
	for _, code := range regexp.MustCompile(`\b[A-Z]{2}\b`).FindAllString(err.Error(), -1) {
		if !regexp.MustCompile(`[ \n]`+code+`\b`).MatchString(page) && !strings.Contains(err.Error(), "AU-"+code) {
			t.Errorf("the page does not list the holidays of %s", code)
		}
	}
}
