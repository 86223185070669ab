package applier

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/requests"
)

// A status that is always due is written without pause, and no plan can then be stored beside it.
func TestAStatusThatWasReadBackIsNotDue(t *testing.T) {
	// The real clock's times carry a zone and a monotonic reading, which are not stored.
	now := time.Now()
	is := store.Status{
		Format: store.StatusFormat, At: now, Broke: decide.Break{Guard: "latency<1", Utilization: 0.7, At: now},
		Sizing: requests.Sizing{ChangedAt: now, HeldUntil: now}, Sleep: decide.Sleep{Naps: []decide.Nap{{From: now}}},
	}
	text, err := json.Marshal(is)
	if err != nil {
		t.Fatal(err)
	}
	stored := &tick{Snapshot: &snapshot.Snapshot{Now: now}, tracker: &tracker{}, next: is}
	if err := json.Unmarshal(text, &stored.Status); err != nil {
		t.Fatal(err)
	}
	a := &Applier{Options: Options{Interval: interval}}
	if a.statusDue(stored) {
		t.Error("an unchanged status is due")
	}
	if stored.next.Broke.At = now.Add(time.Second); !a.statusDue(stored) {
		t.Error("a later break is not due")
	}
}
