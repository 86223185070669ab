package applier

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// namespaces are the Namespaces as last read. They are polled, since a Role can grant a get of its own Namespace, but no watch.
type namespaces struct {
	lock sync.Mutex
	read map[string]workload.Namespace
	// changed names those whose workloads have yet to be decided on again.
	changed []string
	// told holds when each Namespace's problems had their one Event.
	told map[string]time.Time
}

// namespace returns a Namespace. With fresh set, or the first time, it is read now.
func (a *Applier) namespace(ctx context.Context, namespace string, fresh bool) (workload.Namespace, error) {
	a.namespaces.lock.Lock()
	meta, known := a.namespaces.read[namespace]
	a.namespaces.lock.Unlock()
	if known && !fresh {
		return meta, nil
	}
	read, err := workload.ReadNamespaces(ctx, a.uncached, namespace)
	if err != nil {
		return meta, err
	}
	a.namespaces.lock.Lock()
	defer a.namespaces.lock.Unlock()
	// Another workload may have read it meanwhile, and found other settings.
	if other, known := a.namespaces.read[namespace]; known && !maps.Equal(other.Annotations, read.Of(namespace).Annotations) {
		a.namespaces.changed = append(a.namespaces.changed, namespace)
	}
	a.namespaces.read[namespace] = read.Of(namespace)
	return read.Of(namespace), nil
}

// rereadNamespaces returns the names of those whose settings have changed.
func (a *Applier) rereadNamespaces(ctx context.Context) (changed []string) {
	for _, scope := range a.Config.Watched() {
		read, err := workload.ReadNamespaces(ctx, a.uncached, scope)
		if err != nil {
			a.Log.Warn("the Namespaces' last settings stay in force", "error", err)
			continue
		}
		a.namespaces.lock.Lock()
		for name, was := range a.namespaces.read {
			is := read.Of(name)
			if scope == "" || scope == name {
				a.namespaces.read[name] = is
				if was.Unread != is.Unread || !maps.Equal(was.Annotations, is.Annotations) {
					a.namespaces.changed = append(a.namespaces.changed, name)
				}
				if is.Unread && len(read) > 0 {
					delete(a.namespaces.read, name)
				}
			}
		}
		a.namespaces.lock.Unlock()
	}
	a.namespaces.lock.Lock()
	defer a.namespaces.lock.Unlock()
	maps.DeleteFunc(a.namespaces.told, func(_ string, at time.Time) bool { return a.Now().Sub(at) > tick.Retell })
	changed, a.namespaces.changed = a.namespaces.changed, nil
	return changed
}

// firstToTell is true for one of all the workloads that share a problem of their Namespace.
func (n *namespaces) firstToTell(now time.Time, namespace string, p problem.Problem) bool {
	n.lock.Lock()
	defer n.lock.Unlock()
	key := namespace + "/" + string(p.Code) + "/" + p.Subject
	if at, told := n.told[key]; told && now.Sub(at) <= tick.Retell {
		return false
	}
	n.told[key] = now
	return true
}
