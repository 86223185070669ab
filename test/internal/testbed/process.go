package testbed

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Process is a program that runs in the background.
type Process struct {
	cmd    *exec.Cmd
	output lockedBuffer
	done   chan struct{}
}

func startProcess(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	dieWithParent(p.cmd)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // The outcome is kept in ProcessState.
		close(p.done)
	}()
	return p, nil
}

// runUntilCleanup starts a process that is killed when the test ends, and shows its log if the test failed.
func (b *Bed) runUntilCleanup(name string, cmd *exec.Cmd) *Process {
	b.t.Helper()
	process, err := startProcess(cmd)
	b.Must(err)
	b.t.Cleanup(func() {
		process.Kill()
		if _, race, found := strings.Cut(process.Log(), "WARNING: DATA RACE"); found {
			b.t.Errorf("%s has a data race:%.4000s", name, race)
		}
		if b.t.Failed() {
			b.t.Logf("the log of %s ends:\n%s", name, lastLines(process.Log()))
		}
	})
	return process
}

// Stop asks the process to end, as a kubelet would, and returns its exit code: -1 if it had to be killed.
func (p *Process) Stop() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	select {
	case <-p.done:
	case <-time.After(30 * time.Second):
		p.Kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process with no chance to clean up.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.done
}

// Log returns all that the process has printed.
func (p *Process) Log() string { return p.output.String() }

// awaitReady waits until the process answers 200 at a URL.
func (p *Process) awaitReady(client *http.Client, url string) error {
	deadline := time.After(2 * patience)
	for {
		_, err := get(client, url)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended before it was ready:\n%s", p.cmd.Path, lastLines(p.Log()))
		case <-deadline:
			return fmt.Errorf("%s is not ready: %w\n%s", p.cmd.Path, err, lastLines(p.Log()))
		case <-time.After(pollInterval):
		}
	}
}

func get(client *http.Client, url string) (string, error) {
	return bodyOf(client.Get(url))
}

// bodyOf returns the body of a successful response.
func bodyOf(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %s", response.Request.URL, response.Status, body)
	}
	return string(body), err
}

func lastLines(text string) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-60):], "\n")
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended returns how the process ended, or nil while it runs.
func (p *Process) Ended() *os.ProcessState {
	select {
	case <-p.done:
		return p.cmd.ProcessState
	default:
		return nil
	}
}
