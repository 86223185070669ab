// Package checks judges an install, its Prometheus and its workloads. The caller gathers the input; no check does I/O.
package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidetable/tidetable/internal/core/problem"
)

// A Severity says how much a finding matters.
type Severity string

// The severities. An Error keeps something from working now, a Warning may later, and a Note needs no action.
const (
	OK      Severity = "ok"
	Note    Severity = "note"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// A Finding is one result of a check. All but those that are OK have a fix.
type Finding struct {
	Severity Severity `json:"severity"`
	// Subject is what was checked, and Check names the check.
	Subject string `json:"subject"`
	Check   string `json:"check"`
	// Code is set where the applier has an Event for the same thing.
	Code    problem.Code `json:"reason,omitempty"`
	Message string       `json:"message"`
	Fix     string       `json:"fix,omitempty"`
}

type check[T any] struct {
	name string
	run  func(T) []Finding
}

func run[T any](subject string, input T, checks []check[T]) (findings []Finding) {
	for _, c := range checks {
		for _, finding := range c.run(input) {
			finding.Subject, finding.Check = cmp.Or(finding.Subject, subject), cmp.Or(c.name, finding.Check)
			findings = append(findings, finding)
		}
	}
	return findings
}

func found(severity Severity, message, fix string) []Finding {
	return []Finding{{Severity: severity, Message: message, Fix: fix}}
}

func fine(message string) []Finding { return found(OK, message, "") }

// split takes apart one of Tidetable's own messages, which end in their fix.
func split(severity Severity, message, otherwise string) []Finding {
	cause, fix := problem.Split(message)
	return found(severity, cause, cmp.Or(fix, otherwise))
}

// ofProblem takes the severity and the check from the table of problems.
func ofProblem(p problem.Problem) []Finding {
	if p.Fix == "" {
		// An earlier release stored it.
		p = p.Code.From(p.Message)
	}
	kind := p.Code.Kind()
	return []Finding{{Severity: Severity(kind.Severity), Check: kind.Check, Code: p.Code, Message: p.Cause(), Fix: p.Fix}}
}

// unread stands for a check whose input could not be had.
func unread(what string, err error) []Finding {
	return found(Note, fmt.Sprintf("%s could not be checked: %v", what, err), "run doctor as someone who may read that")
}

// Once drops repeats, as of a Namespace's finding by each of its workloads.
func Once(findings []Finding) []Finding {
	seen := map[Finding]bool{}
	return slices.DeleteFunc(findings, func(finding Finding) bool {
		repeated := seen[finding]
		seen[finding] = true
		return repeated
	})
}
