package testbed

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// Neighbour returns the path of a program, or of a file in its source, that `make test-neighbours` builds.
func Neighbour(name string) string { return Path(".tools/neighbours/" + name) }

// StartProgram runs one as an administrator until the test ends, and waits for it to answer at a URL, if given.
func (b *Bed) StartProgram(path, readyURL string, env []string, args ...string) *Process {
	b.t.Helper()
	cmd := exec.Command(path, args...)
	cmd.Env = append(append(os.Environ(), "KUBECONFIG="+b.Kubeconfig, "HOME="+b.dir), env...)
	process := b.runUntilCleanup(filepath.Base(path), cmd)
	if readyURL != "" {
		b.Must(process.awaitReady(http.DefaultClient, readyURL))
	}
	return process
}

// InstallCRDs applies files or folders of them, and waits until they are served.
func (b *Bed) InstallCRDs(flags ...string) {
	b.t.Helper()
	b.Kubectl(append([]string{"apply", "--server-side", "--force-conflicts"}, flags...)...).OK()
	b.Eventually(func() error {
		if result := b.Kubectl("wait", "--for=condition=Established", "crd", "--all"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
}
