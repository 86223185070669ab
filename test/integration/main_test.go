// Package integration tests the real binaries against a real API server and a real Prometheus.
package integration

import (
	"os"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	os.Exit(testbed.Main(m))
}
