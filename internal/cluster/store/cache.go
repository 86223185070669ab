package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// The label differs from a schedule's, so that the applier does not hold caches in memory.
	cacheManagedBy = "tidetable-planner"
	writtenKey     = settings.Prefix + "written-at"
	// A cache has no owner, and is swept once its workload has been gone for this long.
	cacheKept = 7 * 24 * time.Hour
	// maxCacheBytes leaves room under a ConfigMap's 1 MiB.
	maxCacheBytes = 1000 << 10
)

// CacheName returns the name of a workload's history cache, which is no schedule's.
func CacheName(ref workload.Ref) string {
	if ref.Kind == workload.Deployment {
		return fitName("tidetable.history.", ref.Name)
	}
	return fitName("tidetable."+ref.Kind.Words[0]+"-history.", ref.Name)
}

// A Cache is the history of a workload's queries, which outlives Prometheus's retention.
type Cache struct {
	object *corev1.ConfigMap
}

// GetCache reads a workload's cache, which is empty if there is none.
func GetCache(ctx context.Context, c client.Reader, owner client.Object) (*Cache, error) {
	object := &corev1.ConfigMap{}
	key := client.ObjectKey{Namespace: owner.GetNamespace(), Name: CacheName(workload.RefOf(owner))}
	switch err := c.Get(ctx, key, object); {
	case apierrors.IsNotFound(err):
		object.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{ManagedByKey: cacheManagedBy}}
	case err != nil:
		return nil, fmt.Errorf("read the history cache: %w", err)
	case object.Labels[ManagedByKey] != cacheManagedBy:
		return nil, fmt.Errorf("ConfigMap %s %w, so no history can be cached; rename it", key.Name, ErrNotOurs)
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

func writtenAt(object metav1.Object) time.Time {
	written, _ := time.Parse(time.RFC3339, object.GetAnnotations()[writtenKey])
	return written
}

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
		if history, err := decodeHistory(data); err == nil && now.Sub(history.End()) < cacheKept {
			entries[key], size = data, size+len(data)
		}
	}
	c.object.BinaryData = entries
	metav1.SetMetaDataAnnotation(&c.object.ObjectMeta, writtenKey, now.UTC().Format(time.RFC3339))
	var err error
	if c.object.ResourceVersion == "" {
		err = writer.Create(ctx, c.object)
	} else {
		err = writer.Update(ctx, c.object)
	}
	// An overlapping run has written the same.
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("%w; %s", err, LiftRefusal)
	}
	return size, nil
}

// SweepCaches deletes the caches that are not in use, and have not been written for a week.
func SweepCaches(ctx context.Context, c client.Client, namespace string, inUse map[client.ObjectKey]bool, now time.Time) error {
	caches := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}}
	if err := c.List(ctx, caches, client.InNamespace(namespace), client.MatchingLabels{ManagedByKey: cacheManagedBy}); err != nil {
		return fmt.Errorf("list history caches: %w", err)
	}
	for i := range caches.Items {
		cache := &caches.Items[i]
		written := writtenAt(cache)
		if inUse[client.ObjectKeyFromObject(cache)] || written.IsZero() || now.Sub(written) < cacheKept {
			continue
		}
		object := &corev1.ConfigMap{ObjectMeta: cache.ObjectMeta}
		if err := c.Delete(ctx, object, client.Preconditions{ResourceVersion: &cache.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete history cache %s/%s: %w", cache.Namespace, cache.Name, err)
		}
	}
	return nil
}
