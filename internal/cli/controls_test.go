package cli

import (
	"strings"
	"testing"

	"github.com/tidetable/tidetable/internal/cli/term"
)

func TestBadArgumentsAreRefusedBeforeTheClusterIsReached(t *testing.T) {
	for command, want := range map[string]string{
		"pin":                               "give a name and a count",
		"pin web":                           "the last argument is the count",
		"pin web 0 --for 1h":                "from 1 to 100000",
		"pin web 12":                        "give either --for 2h or --until",
		"pin web 12 --for 1h --until 18:00": "give either --for 2h or --until",
		"pin web 12 --for soon":             "--for soon: write a duration",
		"pin web 12 --for 0s":               "1s or more",
		"pin web 12 --until teatime":        "is not a date",
		"pin 12 --for 1h":                   "say which workloads",
		"pause":                             "say which workloads",
		"pause web -A":                      "either by name, or with",
		"pause web --dry-run=maybe":         "write none, client or server",
		"release web --dry-run=maybe":       "write none, client or server",
		"rollback web --to yesterday":       "a revision's number, previous or default",
		"rollback -A --to 7":                "numbers its own revisions",
		"resume web --only everything":      "write pin, pause or rollback",
		"status -o csv":                     "write one of json, yaml, wide; see tidetable status --help",
		"show":                              "give one workload's name",
		"history web api":                   "give one workload's name",
	} {
		// With no such kubeconfig, a command that got as far as connecting fails in another way.
		stdout, stderr := runOffline(t, term.ExitFailed, "", append(strings.Fields(command), "--kubeconfig", t.TempDir()+"/none")...)
		if stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: printed %q and %q, want %q", command, stdout, stderr, want)
		}
	}
}

func TestHelpFitsEightyColumns(t *testing.T) {
	env := term.Env{Program: term.Plugin}
	for _, cmd := range newRoot(env).Commands() {
		if cmd.GroupID != "Inspect and control:" {
			continue
		}
		var help strings.Builder
		env.Out = &help
		if code := Run(t.Context(), env, []string{cmd.Name(), "--help"}); code != 0 {
			t.Errorf("%s --help: exit code %d", cmd.Name(), code)
		}
		fitsTerminal(t, help.String(), "Examples:", "kubectl tidetable "+cmd.Name())
	}
}

func TestVersionPrefersWhatTheLinkerSet(t *testing.T) {
	version, commit = "v1.2.3", "abc123"
	defer func() { version, commit = "", "" }()
	stdout, _ := runOffline(t, 0, "", "version", "-o", "yaml")
	fitsTerminal(t, stdout, "version: v1.2.3", "commit: abc123")
}

func TestEscapeSequencesDoNotReachTheTerminal(t *testing.T) {
	if got, want := term.Printable("a\x1b[2J\rb\n"), "a\ufffd[2J\ufffdb\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
