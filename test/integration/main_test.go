// Package integration tests the real binaries against a real API server and a real Prometheus.
package integration

import (
	"os"
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }
