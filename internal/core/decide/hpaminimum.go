package decide

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// echoTime is how long after Tidetable has replaced one of its own minimums a sync may still write that back.
const echoTime = 5 * time.Minute

// A SavedMinimum is what Tidetable keeps on an HPA whose minReplicas it moves.
type SavedMinimum struct {
	// Original is the owner's minimum, and Applied the one that Tidetable last set.
	Original int32 `json:"original"`
	Applied  int32 `json:"-"`
	// Manifest is what the last-applied annotation asked for when Applied was set, or nil.
	Manifest *int32 `json:"manifest,omitempty"`
	// Replaced holds the minimums that Tidetable set before, each with the time when it set another.
	Replaced map[int32]time.Time `json:"replaced,omitempty"`
}

// A MinimumWrite is what an HPA shows of one field manager's write of minReplicas.
type MinimumWrite struct {
	Manager string
	At      time.Time
	// ServerSide is set for a server-side apply.
	ServerSide bool
}

// MayEcho is true of a tool that can be told to ignore a field, and then applies the value that it last read.
// kubectl and Helm apply only what a manifest says.
func (w MinimumWrite) MayEcho() bool {
	manager := strings.ToLower(w.Manager)
	return strings.Contains(manager, "argocd") || w.ServerSide && manager != "helm" && !strings.HasPrefix(manager, "kubectl")
}

// IsOwners reports whether minReplicas is the owner's choice, and neither Tidetable's nor an echo of it.
// writes are by those who own the field, and manifest is what `kubectl apply` last asked for, or nil.
func (s SavedMinimum) IsOwners(minimum int32, writes []MinimumWrite, manifest *int32) bool {
	if minimum != s.Applied {
		replacedAt, ours := s.Replaced[minimum]
		return !ours || len(writes) == 0 || slices.ContainsFunc(writes, func(w MinimumWrite) bool { return !w.MayEcho() || w.At.Sub(replacedAt) > echoTime })
	}
	// A client-side apply of the value that is there already changes only the last-applied annotation.
	askedAnew := manifest != nil && *manifest == minimum && (s.Manifest == nil || *s.Manifest != minimum)
	return askedAnew || slices.ContainsFunc(writes, func(w MinimumWrite) bool { return !w.MayEcho() })
}

// Moved returns what is saved once Tidetable has set a minimum.
func (s SavedMinimum) Moved(now time.Time, minimum int32) SavedMinimum {
	replaced := map[int32]time.Time{}
	maps.Copy(replaced, s.Replaced)
	maps.DeleteFunc(replaced, func(_ int32, at time.Time) bool { return now.Sub(at) > echoTime })
	if s.Applied != minimum && s.Applied != s.Original {
		replaced[s.Applied] = now.UTC().Truncate(time.Second)
	}
	s.Applied, s.Replaced = minimum, replaced
	return s
}

// Spent is true once the HPA has its owner's minimum, and no echo can come.
func (s SavedMinimum) Spent(now time.Time) bool {
	return s.Applied == s.Original && len(s.Moved(now, s.Applied).Replaced) == 0
}
