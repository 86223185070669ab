package term

import (
	"errors"
)

// The exit codes, beside 0.
const (
	ExitFailed     = 1
	ExitUnhealthy  = 2
	ExitNotTakenUp = 3
)

// An exitError ends a command with a code other than ExitFailed.
type exitError struct {
	error
	code int
}

// ExitWith gives an error its exit code.
func ExitWith(code int, err error) error { return exitError{err, code} }

// ExitCode returns what a command that failed with an error exits with.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return ExitFailed
}
