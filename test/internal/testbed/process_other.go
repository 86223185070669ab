//go:build !linux

package testbed

import "os/exec"

// dieWithParent needs Linux. Elsewhere only a test binary that ends normally stops its servers.
func dieWithParent(*exec.Cmd) {}
