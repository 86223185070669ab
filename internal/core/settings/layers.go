package settings

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
)

// An Install is what lies beneath a workload's own annotations.
type Install struct {
	// Defaults replaces the table's, by key.
	Defaults map[string]string
	// Namespace holds the annotations of the workload's Namespace.
	Namespace map[string]string
	// HPA holds the targets of the workload's HPA, by key.
	HPA map[string]string
	// Drainable is the least count at which the workload's PodDisruptionBudgets let one pod be evicted, or zero.
	Drainable int32
	// Prometheus holds the Services at which the install reads usage.
	Prometheus []Service
	// Queries names the queries that a target may use. AnyQuery allows any, as a file's columns do.
	Queries  []string
	AnyQuery bool
	// Gauges names those of them that take no rate.
	Gauges []string
	// PlannerPeriod is the time between the CronJob's runs, or zero if unknown.
	PlannerPeriod time.Duration
}

// A Service is one of Kubernetes'. It has no Selector where it could not be read.
type Service struct {
	Namespace, Name string
	Selector        map[string]string
}

// Check refuses defaults that are unknown or bad.
func (in Install) Check() error {
	s := Parse(prefixed(in.Defaults), Install{Queries: in.Queries})
	if _, given := s.Given[KeyEnabled]; given {
		return errors.New("enabled: it cannot be a default; annotate a Namespace, or each workload")
	}
	return s.strict()
}

// A Source is a layer of settings.
type Source string

// The sources, nearest first. The nearest that has a key wins, but windows and ignore add up.
const (
	FromWorkload  Source = "workload"
	FromNamespace Source = "namespace"
	FromHPA       Source = "HPA"
	FromInstall   Source = "install"
)

var sources = []Source{FromWorkload, FromNamespace, FromHPA, FromInstall}

// A place is a key in a layer. Its text is stored, and a workload's own keys have no prefix.
func place(source Source, key string) string {
	if source == FromWorkload {
		return key
	}
	return string(source) + "/" + key
}

func splitPlace(place string) (Source, string) {
	if source, key, ok := strings.Cut(place, "/"); ok {
		return Source(source), key
	}
	return FromWorkload, place
}

// annotated is true of the layers that people write without a check, and whose last valid values are therefore kept.
func annotated(place string) bool {
	source, _ := splitPlace(place)
	return source == FromWorkload || source == FromNamespace
}

// placesOf returns those that count for a key, nearest first.
func placesOf(key string, values map[string]string) (places []string) {
	for place := range values {
		_, name := splitPlace(place)
		if suffix, ok := strings.CutPrefix(name, key); ok && (suffix == "" || addsUp(key) && suffix[0] == '.') {
			places = append(places, place)
		}
	}
	slices.SortFunc(places, func(a, b string) int {
		first, _ := splitPlace(a)
		second, _ := splitPlace(b)
		return cmp.Or(slices.Index(sources, first)-slices.Index(sources, second), strings.Compare(a, b))
	})
	if addsUp(key) {
		return places
	}
	return places[:min(len(places), 1)]
}

func addsUp(key string) bool { return key == keyWindows || key == keyIgnore }

// Layer returns the annotations of one source in a Given.
func Layer(given map[string]string, of Source) map[string]string {
	annotations := map[string]string{}
	for place, value := range given {
		if source, key := splitPlace(place); source == of {
			annotations[Prefix+key] = value
		}
	}
	return annotations
}

// A Setting is a value in force that someone has set.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source Source `json:"source"`
}

// SourceOf returns the nearest layer that sets a key, or "" if it is at its default.
func (s Settings) SourceOf(key string) Source {
	if i := slices.IndexFunc(s.Set, func(set Setting) bool { return set.Key == key }); i >= 0 {
		return s.Set[i].Source
	}
	return ""
}

// Annotates reports whether the workload or its Namespace has a key.
func (s Settings) Annotates(key string) bool {
	source := s.SourceOf(key)
	return source == FromWorkload || source == FromNamespace
}
