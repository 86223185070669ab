package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxValueBytes = 4096
	maxUnknown    = 10
	maxEntries    = 200
)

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
	values := map[string]string{}
	collect(values, FromInstall, prefixed(install.Defaults))
	problems := append(collect(values, FromNamespace, install.Namespace), collect(values, FromWorkload, annotations)...)
	// The HPA's container goes with its targets.
	if !slices.ContainsFunc(placesOf(keyTargets, values), annotated) {
		collect(values, FromHPA, prefixed(install.HPA))
	}
	// Each round settles the keys of one problem for good, on the last valid value or else on none.
	for {
		s, bad := build(values, install)
		if bad == nil {
			s.Problems = slices.Concat(problems, s.Problems, s.warnings(install))
			return s.OptedInWith(0)
		}
		problem := problemAt(bad.suspects[0], bad.message)
		if !slices.ContainsFunc(problems, func(p Problem) bool { return p.Key == problem.Key && p.Inherited == problem.Inherited && !p.Warning }) {
			problems = append(problems, problem)
		}
		revertLikelyCause(bad.suspects, values, lastValid)
	}
}

// revertLikelyCause takes back the one value that is most likely at fault: a new one first, then an old one, then a default.
func revertLikelyCause(suspects []string, values, lastValid map[string]string) {
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(place string) bool { _, set := values[place]; return !set })
	isNew := func(place string) bool {
		last, was := lastValid[place]
		return annotated(place) && (!was || last != values[place])
	}
	i := slices.IndexFunc(suspects, isNew)
	if i < 0 {
		delete(values, suspects[max(0, slices.IndexFunc(suspects, annotated))])
	} else if last, was := lastValid[suspects[i]]; was {
		values[suspects[i]] = last
	} else {
		delete(values, suspects[i])
	}
}

// FromPairs reads the key=value pairs of --set, and refuses any that is unknown or bad.
func FromPairs(pairs []string) (Settings, error) { return Parse(nil, Install{}).Override(pairs) }

// Override lays the pairs of --set on top, and refuses one that is unknown or bad.
func (s Settings) Override(pairs []string) (Settings, error) {
	values, problems, install := Layer(s.Given, FromWorkload), slices.Clone(s.Problems), s.install
	for _, pair := range pairs {
		_, value, ok := strings.Cut(pair, "=")
		if !ok {
			return Settings{}, fmt.Errorf("--set %s: write key=value", pair)
		}
		name := KeyOfPair(pair)
		values[Prefix+name], problems = value, slices.DeleteFunc(problems, func(p Problem) bool { return p.Key == name })
	}
	install.Namespace = Layer(s.Given, FromNamespace)
	over := Parse(values, install)
	if err := over.strict(); err != nil {
		return Settings{}, fmt.Errorf("--set %w", err)
	}
	over.Problems = append(slices.DeleteFunc(problems, func(p Problem) bool { return slices.Contains(over.Problems, p) }), over.Problems...)
	return over, nil
}

// KeyOfPair returns the key of key=value, in its usual spelling.
func KeyOfPair(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	name, _ = canonical(strings.TrimPrefix(name, Prefix))
	return name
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

// A fault is what is wrong, with the places whose values may have caused it.
type fault struct {
	message  string
	suspects []string
}

func problemAt(place, message string) Problem {
	source, key := splitPlace(place)
	return Problem{Key: key, Message: message, Inherited: source == FromNamespace}
}

func warningAt(place, message string) Problem {
	problem := problemAt(place, message)
	problem.Warning = true
	return problem
}

// placeOf returns where a key's value in force is from.
func (s Settings) placeOf(key string) string {
	return place(cmp.Or(s.SourceOf(key), FromWorkload), key)
}

func build(values map[string]string, install Install) (Settings, *fault) {
	s := Settings{DefaultReplicas: 1, Given: maps.Clone(values), install: install, text: map[string]string{}}
	maps.DeleteFunc(s.Given, func(place, _ string) bool { return !annotated(place) })
	for _, key := range table {
		places := placesOf(key.name, values)
		if len(places) == 0 && key.initial != "" {
			// The table's own values are sound.
			_ = key.set(&s, key.initial)
		}
		for _, place := range places {
			if err := s.take(key, place, values[place]); err != nil {
				return s, &fault{err.Error(), []string{place}}
			}
		}
	}
	s.fitToStep()
	s.fitToBacklog()
	s.fitToMaxUtilization()
	s.leastDefault = s.DefaultReplicas
	return s, s.conflict(install)
}

func (s *Settings) take(key key, place, value string) error {
	switch {
	case len(value) > maxValueBytes:
		return fmt.Errorf("it is longer than the limit of %d bytes; shorten it", maxValueBytes)
	case value == "" && key.initial != "":
		return fmt.Errorf("it is empty; remove it, or write a value such as %s", key.initial)
	}
	source, name := splitPlace(place)
	s.Set = append(s.Set, Setting{name, value, source})
	if value == "" {
		return nil
	}
	s.text[key.name] = strings.TrimPrefix(s.text[key.name]+"\n"+value, "\n")
	earlier := len(s.Windows)
	if err := key.set(s, value); err != nil {
		return err
	}
	if max(len(s.Windows), len(s.Ignore)) > maxEntries {
		return fmt.Errorf("with those of other keys and layers, it passes the limit of %d entries; remove some", maxEntries)
	}
	for _, window := range s.Windows[earlier:] {
		if warning := window.Warning(); warning != "" {
			s.Problems = append(s.Problems, warningAt(place, warning))
		}
	}
	return nil
}

// collect adds a layer's annotations to values, under their canonical keys.
func collect(values map[string]string, source Source, annotations map[string]string) (problems []Problem) {
	for _, full := range slices.Sorted(maps.Keys(annotations)) {
		written, ours := strings.CutPrefix(full, Prefix)
		if !ours {
			continue
		}
		name, known := canonical(written)
		at, value := place(source, name), strings.TrimSpace(annotations[full])
		earlier, repeated := values[at]
		switch {
		case !known && len(problems) < maxUnknown:
			problems = append(problems, Problem{Key: written, Message: unknownKey(written), Warning: true, Inherited: source == FromNamespace})
		case known && repeated && earlier != value:
			problems = append(problems, problemAt(at, "it is given in two spellings, with different values; remove one"))
		case known:
			values[at] = value
		}
	}
	return problems
}

var separators = strings.NewReplacer("-", "", "_", "")

func fold(name string) string { return strings.ToLower(separators.Replace(name)) }

// canonical matches a key whatever its case and hyphens.
func canonical(written string) (string, bool) {
	head, own, named := strings.Cut(written, ".")
	folded := fold(head)
	for _, key := range table {
		switch {
		case fold(key.name) != folded:
		case !named:
			return key.name, true
		case addsUp(key.name) && own != "" && !strings.Contains(own, "/"):
			return key.name + "." + own, true
		}
	}
	return written, false
}

func unknownKey(written string) string {
	folded := fold(written)
	if slices.Contains([]string{"pin", "pause", "paused", "rollback", "rollbackto"}, folded) {
		return "a control has no effect here; annotate the ConfigMap of the workload's schedule instead"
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
