// Package checks judges an install, its Prometheus and its workloads. The caller gathers the input; no check does I/O.
package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

type check[T any] struct {
	name string
	run  func(T) []Finding
}

func run[T any](subject string, input T, checks []check[T]) (findings []Finding) {
	for _, c := range checks {
		for _, finding := range c.run(input) {
			finding.Subject, finding.Check = cmp.Or(finding.Subject, subject), c.name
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
	if i := strings.LastIndex(message, "; "); i >= 0 && strings.Count(message[i:], `"`)%2 == 0 {
		return found(severity, message[:i], message[i+2:])
	}
	return found(severity, message, otherwise)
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
