package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A terminal is 80 columns wide, and runs `kubectl tidetable` in a bed.
type terminal struct {
	t   *testing.T
	bed *testbed.Bed
}

// A screen is what a command left in the terminal.
type screen struct {
	testbed.Result
	t       *testing.T
	command string
}

// run splits the command at spaces, and adds further arguments as they are.
func (term terminal) run(command string, more ...string) screen {
	term.t.Helper()
	s := screen{term.bed.Kubectl(slices.Concat([]string{"tidetable"}, strings.Fields(command), more)...), term.t, command}
	if strings.Contains(command, "-o ") {
		return s
	}
	// As with kubectl's own, an error is left whole. So is a command to paste.
	warnings, _, _ := strings.Cut(s.Stderr, "error: ")
	for line := range strings.SplitSeq(s.Stdout+warnings, "\n") {
		words := strings.TrimPrefix(strings.TrimSpace(line), "fix: ")
		if utf8.RuneCountInString(line) > 80 && !strings.HasPrefix(words, "kubectl ") && !strings.HasPrefix(words, "helm ") {
			term.t.Errorf("%s: this line wraps: %s", command, line)
		}
	}
	return s
}

// await runs a command until it says all of some texts.
func (term terminal) await(command string, texts ...string) (s screen) {
	term.t.Helper()
	term.bed.Eventually(func() error {
		s = term.run(command)
		return s.lacks(texts)
	})
	return s
}

// prose is both streams, with each run of white space as one space.
func (s screen) prose() string { return strings.Join(strings.Fields(s.Stdout+" "+s.Stderr), " ") }

func (s screen) lacks(texts []string) error {
	for _, text := range texts {
		if !strings.Contains(s.prose(), text) {
			return fmt.Errorf("%s does not say %q:\n%s%s", s.command, text, s.Stdout, s.Stderr)
		}
	}
	return nil
}

func (s screen) ends(code int, texts ...string) screen {
	s.t.Helper()
	if s.Code != code {
		s.t.Errorf("%s: exit code %d, want %d:\n%s%s", s.command, s.Code, code, s.Stdout, s.Stderr)
	} else if err := s.lacks(texts); err != nil {
		s.t.Error(err)
	}
	return s
}

// says checks that the command succeeded too.
func (s screen) says(texts ...string) screen {
	s.t.Helper()
	return s.ends(0, texts...)
}

func (s screen) omits(texts ...string) screen {
	s.t.Helper()
	for _, text := range texts {
		if strings.Contains(s.prose(), text) {
			s.t.Errorf("%s says %q:\n%s%s", s.command, text, s.Stdout, s.Stderr)
		}
	}
	return s
}

func fromJSON[T any](s screen) (result T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.Stdout), &result); err != nil {
		s.t.Fatalf("%s: %v:\n%s%s", s.command, err, s.Stdout, s.Stderr)
	}
	return result
}

// chartPart renders templates of a release that serves the bed, and is named as the bed's own accounts and webhook are.
func chartPart(bed *testbed.Bed, templates ...string) string {
	args := []string{"template", bed.Namespace, testbed.Path("manifests/chart"),
		"--set=prometheus.url=" + bed.Prometheus.URL + ",warmUp=2s,namespaces={" + bed.Namespace + "}"}
	for _, template := range templates {
		args = append(args, "--show-only=templates/"+template+".yaml")
	}
	return bed.Helm(args...).OK().Stdout
}

// startInstall starts an applier that the plugin can find, by the chart's configuration and by its Lease.
func startInstall(bed *testbed.Bed, flags ...string) *testbed.Server {
	bed.Apply(chartPart(bed, "config")).OK()
	return bed.StartApplier(append(flags, "--leader-elect")...)
}
