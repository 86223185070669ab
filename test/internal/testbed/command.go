package testbed

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Result is what a command printed, and how it ended.
type Result struct {
	Stdout, Stderr string
	Code           int

	t       testing.TB
	command string
}

// OK ends the test unless the command succeeded.
func (r Result) OK() Result {
	r.t.Helper()
	if r.Code != 0 {
		r.t.Fatalf("%s: exit code %d\n%s%s", r.command, r.Code, r.Stdout, r.Stderr)
	}
	return r
}

// Run runs a command to its end.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	dieWithParent(cmd)
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode(), t: t, command: cmd.String()}
}

// Command prepares "tidetable", or one of the tools, to run as an administrator in the bed's namespace.
func (b *Bed) Command(program string, args ...string) *exec.Cmd {
	path := Tool(program)
	if program == "tidetable" {
		path = shared.binary()
	}
	cmd := exec.CommandContext(b.t.Context(), path, args...)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "KUBECONFIG="+b.Kubeconfig, "HOME="+shared.dir,
		"PATH="+shared.path("bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return cmd
}

func (c *cluster) binary() string { return c.path("bin/tidetable") }

// Tidetable runs the real command line.
func (b *Bed) Tidetable(args ...string) Result {
	b.t.Helper()
	return Run(b.t, b.Command("tidetable", args...))
}

// Kubectl runs the real kubectl, which finds the plugin.
func (b *Bed) Kubectl(args ...string) Result {
	b.t.Helper()
	return Run(b.t, b.Command("kubectl", args...))
}

// Helm runs the real Helm.
func (b *Bed) Helm(args ...string) Result {
	b.t.Helper()
	return Run(b.t, b.Command("helm", args...))
}

// Apply runs `kubectl apply` on a manifest.
func (b *Bed) Apply(manifest string, flags ...string) Result {
	b.t.Helper()
	cmd := b.Command("kubectl", append([]string{"apply", "--validate=false", "-f", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(manifest)
	return Run(b.t, cmd)
}
