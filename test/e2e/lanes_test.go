//go:build e2e

package e2e

import (
	"testing"

	"github.com/tidetable/tidetable/test/internal/realcluster"
)

// A lane runs its tests one after another, beside those of the other lane. A node with 2 cores has room for no third,
// and a test in a lane must request under 1 core. Tests that join no lane run first, and alone.
type lane struct{ lastDone chan struct{} }

var waves, steadyLoads lane

func (l *lane) join(t *testing.T) {
	if *realcluster.ClusterWide {
		return
	}
	earlier, done := l.lastDone, make(chan struct{})
	l.lastDone = done
	t.Cleanup(func() { close(done) })
	t.Parallel()
	if earlier != nil {
		<-earlier
	}
	note("START " + t.Name())
}
