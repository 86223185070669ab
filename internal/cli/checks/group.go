package checks

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Group is a finding, and all the subjects that have its like.
type Group struct {
	Finding
	Subjects []string
}

var word = regexp.MustCompile(`[\w./-]+`)

// Grouped joins the findings that differ in nothing but their workload's name and in numbers. Groups with the same
// subjects come together, and otherwise the order stays.
func Grouped(findings []Finding) (groups []Group) {
	index := map[Finding]int{}
	for _, finding := range findings {
		key := finding.groupKey()
		i, seen := index[key]
		if !seen || slices.Contains(groups[i].Subjects, finding.Subject) {
			i, groups = len(groups), append(groups, Group{Finding: finding})
		}
		groups[i].Subjects = append(groups[i].Subjects, finding.Subject)
		if !seen {
			index[key] = i
		}
	}
	first := map[string]int{}
	for i, group := range slices.Backward(groups) {
		first[group.Heading()] = i
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return first[a.Heading()] - first[b.Heading()] })
	return groups
}

// Heading names the subjects.
func (g Group) Heading() string {
	if len(g.Subjects) == 1 {
		return g.Subject
	}
	return fmt.Sprintf("%d workloads, shown for the first: %s", len(g.Subjects), strings.Join(g.Subjects, ", "))
}

func (f Finding) groupKey() Finding {
	namespace, arg, isWorkload := strings.Cut(f.Subject, "/")
	if !isWorkload {
		return f
	}
	name := path.Base(arg)
	blank := func(text string) string {
		return word.ReplaceAllStringFunc(text, func(w string) string {
			own := w == namespace || w == name || strings.HasPrefix(w, name+"-") || strings.HasSuffix(w, "-"+name) || strings.HasSuffix(w, "/"+name)
			if own || strings.ContainsAny(w, "0123456789") {
				return "*"
			}
			return w
		})
	}
	return Finding{Severity: f.Severity, Check: f.Check, Message: blank(f.Message), Fix: blank(f.Fix)}
}
