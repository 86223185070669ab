package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
)

// maxCacheBytes leaves room under a ConfigMap's 1 MiB.
const maxCacheBytes = 1000 << 10

// CacheName returns the name of a workload's history cache.
func CacheName(ref workload.Ref) string { return unownedName(ref, "history") }

// A Cache is the history of a workload's queries, which outlives Prometheus's retention.
type Cache struct {
	object *corev1.ConfigMap
}

// GetCache reads a workload's cache, which is empty if there is none.
func GetCache(ctx context.Context, c client.Reader, owner client.Object) (*Cache, error) {
	object, err := getUnowned(ctx, c, client.ObjectKey{Namespace: owner.GetNamespace(), Name: CacheName(workload.RefOf(owner))})
	if err != nil {
		return nil, err
	}
	return &Cache{object}, nil
}

func cacheKey(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%x.gz", sum[:8])
}

// History returns what is cached for a query. One that is absent or corrupt is empty.
func (c *Cache) History(identity string) load.History {
	history, _ := decodeHistory(c.object.BinaryData[cacheKey(identity)])
	return history
}

// Span returns the time that is cached for a query, or zero times, without unpacking the history.
func (c *Cache) Span(identity string) (from, to time.Time) {
	return decodeSpan(c.object.BinaryData[cacheKey(identity)])
}

// Written returns when the cache was last written, or the zero time.
func (c *Cache) Written() time.Time { return writtenAt(c.object) }

// Save writes histories by their queries' identities, and returns the size. Those of other queries
// stay for a week where there is room, so that a setting can be tried and put back.
func (c *Cache) Save(ctx context.Context, writer client.Writer, histories map[string]load.History, now time.Time) (int, error) {
	entries, size := map[string][]byte{}, 0
	for identity, history := range histories {
		data, err := encodeHistory(history)
		if err != nil {
			return 0, err
		}
		entries[cacheKey(identity)], size = data, size+len(data)
	}
	if size > maxCacheBytes {
		return 0, fmt.Errorf("the history takes %d KiB, and a cache holds %d; shorten history, or use fewer targets", size>>10, maxCacheBytes>>10)
	}
	for _, key := range slices.Sorted(maps.Keys(c.object.BinaryData)) {
		data := c.object.BinaryData[key]
		if entries[key] != nil || size+len(data) > maxCacheBytes/2 {
			continue
		}
		if _, end := decodeSpan(data); now.Sub(end) < unownedKept {
			entries[key], size = data, size+len(data)
		}
	}
	c.object.BinaryData = entries
	return saveUnowned(ctx, writer, c.object, now)
}
