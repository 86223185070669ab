// Package problem names what can be wrong with a workload. Events, doctor, the webhook, alerts and the docs all go by its table.
package problem

import (
	"cmp"
	"slices"
	"strings"
)

// A Code names a kind of problem. It is the reason of its Warning Event, and a label of tidetable_problem.
type Code string

// A Severity says how much a problem matters.
type Severity string

// The severities. An Error keeps something from working now, and a Warning may later.
const (
	Warning Severity = "warning"
	Error   Severity = "error"
)

// A Problem is one thing that is wrong.
type Problem struct {
	Code Code `json:"reason"`
	// Message gives the cause, and ends with Fix.
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Subject tells two problems of one code apart, whatever numbers their messages hold.
	Subject string `json:"-"`
	// Inherited is set where it is the Namespace's, and so has one Event for all its workloads.
	Inherited bool `json:"-"`
}

// Because returns a problem with the code's usual fix.
func (c Code) Because(cause string) Problem { return c.WithFix(cause, c.Kind().Fix) }

// WithFix returns a problem with a fix of its own.
func (c Code) WithFix(cause, fix string) Problem {
	return Problem{Code: c, Message: cause + "; " + fix, Fix: fix}
}

// From takes one of Tidetable's own error messages, which end in their fix if they have one.
func (c Code) From(message string) Problem {
	cause, fix := Split(message)
	return c.WithFix(cause, cmp.Or(fix, c.Kind().Fix))
}

// Split takes a message apart at its last semicolon outside quotes.
func Split(message string) (cause, fix string) {
	if i := strings.LastIndex(message, "; "); i >= 0 && strings.Count(message[i:], `"`)%2 == 0 {
		return message[:i], message[i+2:]
	}
	return message, ""
}

// About sets the subject.
func (p Problem) About(subject string) Problem {
	p.Subject = subject
	return p
}

// Cause returns the message without the fix.
func (p Problem) Cause() string { return strings.TrimSuffix(p.Message, "; "+p.Fix) }

// Error lets a write fail with a problem of its own.
func (p Problem) Error() string { return p.Message }

// Same reports whether two are one problem, though their numbers may differ.
func (p Problem) Same(other Problem) bool { return p.Code == other.Code && p.Subject == other.Subject }

// A List holds each problem once.
type List []Problem

// Add passes over a problem that is there already.
func (l *List) Add(problems ...Problem) {
	for _, p := range problems {
		if !slices.ContainsFunc(*l, p.Same) {
			*l = append(*l, p)
		}
	}
}

// Has reports whether any problem has a code.
func (l List) Has(code Code) bool {
	return slices.ContainsFunc(l, func(p Problem) bool { return p.Code == code })
}
