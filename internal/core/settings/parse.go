package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

const (
	maxValueBytes = 4096
	maxUnknown    = 10
)

// An Install is what the administrator has set for every Deployment.
type Install struct {
	// Defaults replaces the table's, by key.
	Defaults map[string]string
	// Queries names the queries that a target may use.
	Queries []string
	// PlannerPeriod is the time between the CronJob's runs, or zero if unknown.
	PlannerPeriod time.Duration
}

// Check refuses defaults that are unknown or bad.
func (in Install) Check() error {
	s := Parse(prefixed(in.Defaults), Install{Queries: in.Queries})
	if _, given := s.Given[KeyEnabled]; given {
		return errors.New("enabled: it cannot be a default; annotate each Deployment")
	}
	return s.strict()
}

// Annotated reports whether any annotation is Tidetable's.
func Annotated(annotations map[string]string) bool {
	for name := range annotations {
		if strings.HasPrefix(name, Prefix) {
			return true
		}
	}
	return false
}

// IsKey reports whether an annotation is a setting, in any spelling.
func IsKey(annotation string) bool {
	_, known := canonical(strings.TrimPrefix(annotation, Prefix))
	return known
}

// Parse reads annotations. A bad value is reported in Problems, and its default stands in.
func Parse(annotations map[string]string, install Install) Settings {
	return Reparse(annotations, nil, install)
}

// Reparse is Parse, except that a bad value gives way to the one in lastValid, an earlier Given.
func Reparse(annotations, lastValid map[string]string, install Install) Settings {
	given, problems := collect(annotations)
	defaults, _ := collect(prefixed(install.Defaults))
	// Each round settles the keys of one problem for good, on the last valid value or else on none.
	for {
		s, bad := build(given, defaults, install)
		if bad == nil {
			s.Problems = append(problems, s.warnings(install)...)
			return s.OptedInWith(0)
		}
		if !slices.ContainsFunc(problems, func(p Problem) bool { return p.Key == bad.Key && !p.Warning }) {
			problems = append(problems, bad.Problem)
		}
		retreat(bad.suspects, given, lastValid, defaults)
	}
}

// retreat takes back the one value that is most likely at fault: a new one first, then an old one, then a default.
func retreat(suspects []string, given, lastValid, defaults map[string]string) {
	for _, name := range suspects {
		value, isGiven := given[name]
		last, wasGiven := lastValid[name]
		if isGiven && wasGiven && value != last {
			given[name] = last
			return
		}
		if isGiven && !wasGiven {
			delete(given, name)
			return
		}
	}
	for _, layer := range []map[string]string{given, defaults} {
		for _, name := range suspects {
			if _, ok := layer[name]; ok {
				delete(layer, name)
				return
			}
		}
	}
}

// FromPairs reads the key=value pairs of --set, and refuses any that is unknown or bad.
func FromPairs(pairs []string) (Settings, error) { return Parse(nil, Install{}).Override(pairs) }

// Override lays the pairs of --set on top, and refuses one that is unknown or bad.
func (s Settings) Override(pairs []string) (Settings, error) {
	values, problems := maps.Clone(s.Given), slices.Clone(s.Problems)
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return Settings{}, fmt.Errorf("--set %s: write key=value", pair)
		}
		name, _ = canonical(strings.TrimPrefix(name, Prefix))
		values[name], problems = value, slices.DeleteFunc(problems, func(p Problem) bool { return p.Key == name })
	}
	over := Parse(prefixed(values), s.install)
	if err := over.strict(); err != nil {
		return Settings{}, fmt.Errorf("--set %w", err)
	}
	over.Problems = append(slices.DeleteFunc(problems, func(p Problem) bool { return slices.Contains(over.Problems, p) }), over.Problems...)
	return over, nil
}

// strict returns the first bad value or unknown key.
func (s Settings) strict() error {
	for _, problem := range s.Problems {
		if _, known := canonical(problem.Key); !problem.Warning || !known {
			return fmt.Errorf("%s: %s", problem.Key, problem.Message)
		}
	}
	return nil
}

// A fault is a problem, with the keys whose values may have caused it.
type fault struct {
	Problem
	suspects []string
}

func faultOf(message string, suspects ...string) *fault {
	return &fault{Problem{Key: suspects[0], Message: message}, suspects}
}

func build(given, defaults map[string]string, install Install) (Settings, *fault) {
	s := Settings{DefaultReplicas: 1, Given: given, install: install, text: map[string]string{}}
	explicit := maps.Clone(defaults)
	maps.Copy(explicit, given)
	for _, key := range table {
		value, isExplicit := explicit[key.name]
		switch {
		case !isExplicit:
			value = key.initial
		case len(value) > maxValueBytes:
			return s, faultOf(fmt.Sprintf("it is longer than the limit of %d bytes; shorten it", maxValueBytes), key.name)
		case value == "" && key.initial != "":
			return s, faultOf(fmt.Sprintf("it is empty; remove it, or write a value such as %s", key.initial), key.name)
		}
		if s.text[key.name] = value; value == "" {
			continue
		}
		if err := key.set(&s, value); err != nil {
			return s, faultOf(err.Error(), key.name)
		}
	}
	s.fitToStep(explicit)
	s.leastDefault = s.DefaultReplicas
	return s, s.conflict(install)
}

// collect picks out Tidetable's annotations, under their canonical keys.
func collect(annotations map[string]string) (map[string]string, []Problem) {
	values := map[string]string{}
	var problems []Problem
	for _, full := range slices.Sorted(maps.Keys(annotations)) {
		written, ours := strings.CutPrefix(full, Prefix)
		if !ours {
			continue
		}
		name, known := canonical(written)
		value := strings.TrimSpace(annotations[full])
		earlier, repeated := values[name]
		switch {
		case !known && len(problems) < maxUnknown:
			problems = append(problems, Problem{Key: written, Message: unknownKey(written), Warning: true})
		case repeated && earlier != value:
			problems = append(problems, Problem{Key: name, Message: "it is given in two spellings, with different values; remove one"})
		case known:
			values[name] = value
		}
	}
	return values, problems
}

var separators = strings.NewReplacer("-", "", "_", "")

func fold(name string) string { return strings.ToLower(separators.Replace(name)) }

// canonical matches a key whatever its case and hyphens.
func canonical(written string) (string, bool) {
	folded := fold(written)
	for _, key := range table {
		if fold(key.name) == folded {
			return key.name, true
		}
	}
	return written, false
}

func unknownKey(written string) string {
	folded := fold(written)
	if slices.Contains([]string{"pin", "pause", "paused", "rollback", "rollbackto"}, folded) {
		return "a control has no effect here; annotate the ConfigMap tidetable-<deployment> instead"
	}
	nearest := slices.MinFunc(keyNames(), func(a, b string) int {
		return distance(folded, fold(a)) - distance(folded, fold(b))
	})
	return "no such setting; did you mean " + nearest + "?"
}

// distance takes a part of a name, as in time-to-start, for a near miss.
func distance(written, name string) int {
	if len(written) >= 3 && strings.Contains(name, written) {
		return 1
	}
	return levenshtein.ComputeDistance(written, name)
}

func prefixed(values map[string]string) map[string]string {
	annotations := make(map[string]string, len(values))
	for name, value := range values {
		annotations[Prefix+name] = value
	}
	return annotations
}
