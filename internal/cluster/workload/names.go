package workload

import (
	"fmt"
	"regexp"
	"strings"
)

// A pod is named NAME-HASH- cut to 58 characters, and five random ones.
const (
	podPrefixLength = 58
	hashCharacter   = "[4-9bcdf]"
	randomSuffix    = "[bcdfghjklmnpqrstvwxz2456789]{5}"
	// Shorter hashes are too rare to be worth matching a DaemonSet named NAME-db.
	shortestHash, longestHash = 6, 10
)

const hashedSuffix = "-" + hashCharacter + "{6,10}-" + randomSuffix

// IsLong reports whether a workload's pods may have had their names cut.
func (r Ref) IsLong() bool {
	return r.Kind.PodSuffix == hashedSuffix && len(r.Name)+longestHash+2 > podPrefixLength
}

// PodPattern returns a regular expression for the names of a workload's pods, past rollouts included.
func (r Ref) PodPattern() string {
	name, room := r.Name, podPrefixLength-len(r.Name)-1
	switch {
	case !r.IsLong():
		return regexp.QuoteMeta(name) + r.Kind.PodSuffix
	case room <= 0:
		return regexp.QuoteMeta((name + "-")[:podPrefixLength]) + randomSuffix
	case room <= shortestHash:
		return fmt.Sprintf("%s-%s{%d}%s", regexp.QuoteMeta(name), hashCharacter, room, randomSuffix)
	}
	return fmt.Sprintf("%s-(?:%s{%d,%d}-|%[2]s{%[5]d})%s", regexp.QuoteMeta(name), hashCharacter, shortestHash, room-1, room, randomSuffix)
}

// A neighbour is what says whether a workload's pods may pass for another's.
type neighbour struct {
	Ref
	// claimed is the workload that it has taken over from, whose history is its own.
	claimed Ref
	idle    bool
}

func neighbourOf(w *Workload) neighbour {
	n := neighbour{Ref: w.Ref, idle: w.Replicas == 0}
	if w.Kind.claims != nil {
		n.claimed = w.Kind.Claimed(w.Object)
	}
	return n
}

// checkDistinct refuses a workload whose past pods cannot be told by name from a neighbour's.
func checkDistinct(own neighbour, neighbours []neighbour) error {
	const longestUncut = podPrefixLength - longestHash - 2
	for _, other := range neighbours {
		switch {
		case own.Kind.Scalable != "" || other.Ref == own.Ref || other.Kind.PodSuffix != own.Kind.PodSuffix || other.claimed == own.Ref || own.claimed == other.Ref:
		case other.Name == own.Name:
			if !other.idle {
				return fmt.Errorf("its pods' names cannot be told from those of %s %s, so its history cannot be read; "+
					"rename one, or scale that one to 0", other.Kind.Kind, other.Name)
			}
		case own.Kind.PodSuffix == hashedSuffix && len(own.Name) >= longestUncut && strings.HasPrefix(other.Name, own.Name[:longestUncut]) &&
			(mayMatch(own.Ref, other.Name) || mayMatch(other.Ref, own.Name)):
			return fmt.Errorf("its pods' names cannot be told from those of %s %s, so its history cannot be read; "+
				"rename one so that they differ within the first %d characters", other.Kind.Kind, other.Name, longestUncut)
		}
	}
	return nil
}

// mayMatch reports whether a workload's pattern fits the name of a pod of another.
func mayMatch(ref Ref, other string) bool {
	pattern := regexp.MustCompile("^" + ref.PodPattern() + "$")
	for hash := shortestHash; hash <= longestHash; hash++ {
		prefix := other + "-" + strings.Repeat("b", hash) + "-"
		if pattern.MatchString(prefix[:min(len(prefix), podPrefixLength)] + "bbbbb") {
			return true
		}
	}
	return false
}
