package applier

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// homes are the Namespaces as last read. They are polled, since a Role can grant a get of its own Namespace, but no watch.
type homes struct {
	lock sync.Mutex
	read map[string]workload.Home
	// changed names those whose workloads have yet to be decided on again.
	changed []string
	// told holds when each Namespace's problems had their one Event.
	told map[problemKey]time.Time
}

// home returns a Namespace. With fresh set, or the first time, it is read now.
func (a *Applier) home(ctx context.Context, namespace string, fresh bool) (workload.Home, error) {
	a.homes.lock.Lock()
	home, known := a.homes.read[namespace]
	a.homes.lock.Unlock()
	if known && !fresh {
		return home, nil
	}
	read, err := workload.ReadHomes(ctx, a.uncached, namespace)
	if err != nil {
		return home, err
	}
	a.homes.lock.Lock()
	defer a.homes.lock.Unlock()
	// Another workload may have read it meanwhile, and found other settings.
	if other, known := a.homes.read[namespace]; known && !maps.Equal(other.Annotations, read.Of(namespace).Annotations) {
		a.homes.changed = append(a.homes.changed, namespace)
	}
	a.homes.read[namespace] = read.Of(namespace)
	return read.Of(namespace), nil
}

// rereadHomes returns the names of those whose settings have changed.
func (a *Applier) rereadHomes(ctx context.Context) (changed []string) {
	for _, scope := range a.Config.Watched() {
		read, err := workload.ReadHomes(ctx, a.uncached, scope)
		if err != nil {
			a.Log.Warn("the Namespaces' last settings stay in force", "error", err)
			continue
		}
		a.homes.lock.Lock()
		for name, was := range a.homes.read {
			if is := read.Of(name); scope == "" || scope == name {
				if a.homes.read[name] = is; was.Unread != is.Unread || !maps.Equal(was.Annotations, is.Annotations) {
					a.homes.changed = append(a.homes.changed, name)
				}
				if is.Unread && len(read) > 0 {
					delete(a.homes.read, name)
				}
			}
		}
		a.homes.lock.Unlock()
	}
	a.homes.lock.Lock()
	defer a.homes.lock.Unlock()
	maps.DeleteFunc(a.homes.told, func(_ problemKey, at time.Time) bool { return a.Now().Sub(at) > retell })
	changed, a.homes.changed = a.homes.changed, nil
	return changed
}

// firstToTell is true for one of all the workloads that share a problem of their Namespace.
func (h *homes) firstToTell(now time.Time, namespace string, key problemKey) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	key.subject = namespace + "/" + key.subject
	if at, told := h.told[key]; told && now.Sub(at) <= retell {
		return false
	}
	h.told[key] = now
	return true
}
