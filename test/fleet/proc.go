package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// serversCPU returns a function that describes the CPU time that each server has used since, and that the host took.
func (b *bench) serversCPU() func() string {
	before, stolen := map[string]float64{}, stolenSeconds()
	for name, server := range b.rig.Servers {
		before[name] = cpuSeconds(server)
	}
	return func() string {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(before)) {
			parts = append(parts, fmt.Sprintf("%s %.1f", name, cpuSeconds(b.rig.Servers[name])-before[name]))
		}
		return fmt.Sprintf("%s, stolen %.1f", strings.Join(parts, ", "), stolenSeconds()-stolen)
	}
}

// stolenSeconds is the CPU time that a virtual machine's host has given to others. It lengthens every time by the clock.
func stolenSeconds() float64 {
	system, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := system.Stat()
	return stat.CPUTotal.Steal
}

// statusOf is zero for a process that has ended, as is cpuSeconds.
func statusOf(p *testbed.Process) (status procfs.ProcStatus) {
	if proc, err := procfs.NewProc(p.PID()); err == nil {
		status, _ = proc.NewStatus()
	}
	return status
}

func peakMiB(p *testbed.Process) float64 { return float64(statusOf(p).VmHWM) / (1 << 20) }

// memory tells the heap and stacks from the mapped binary, which a container's limit can reclaim.
func memory(p *testbed.Process) string {
	status := statusOf(p)
	return fmt.Sprintf("%d MiB at peak (%d of them the mapped binary)", status.VmHWM>>20, status.RssFile>>20)
}

func cpuSeconds(p *testbed.Process) float64 {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return stat.CPUTime()
}
