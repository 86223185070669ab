package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A run is what one run of the planner cost.
type run struct {
	took    time.Duration
	peakMiB float64
}

func (b *bench) plan(ctx context.Context, name string) (run, error) {
	servers, began := b.serversCPU(), time.Now()
	planner, err := b.rig.StartComponent(ctx, "planner", "--deadline=12h")
	if err != nil {
		return run{}, err
	}
	var r run
	var atPeak string
	// The peak that wait4 gives can be the parent's, so it is read while the planner lives.
	for planner.Ended() == nil {
		if peak := peakMiB(planner); peak > r.peakMiB {
			r.peakMiB, atPeak = peak, memory(planner)
		}
		if err := sleepUntil(ctx, time.Now().Add(20*time.Millisecond)); err != nil {
			return run{}, err
		}
	}
	r.took = time.Since(began)
	ended, counts := planner.Ended(), testbed.RunCounts(planner.Log())
	if !ended.Success() || counts["planned"] != len(b.deployments) {
		return run{}, fmt.Errorf("the planner did not plan the whole fleet:\n%s", planner.Log())
	}
	fmt.Printf("%s run of %d: %.1f s, %s, %d queries, %d samples, %d bytes written; CPU seconds: planner %.1f, %s\n",
		name, counts["planned"], r.took.Seconds(), atPeak, counts["queries"], counts["samples"], counts["bytesWritten"],
		(ended.UserTime() + ended.SystemTime()).Seconds(), servers())
	return r, nil
}

// serversCPU returns a function that describes the CPU time that each server has used since.
func (b *bench) serversCPU() func() string {
	before := map[string]float64{}
	for name, server := range b.rig.Servers {
		before[name] = cpuSeconds(server)
	}
	return func() string {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(before)) {
			parts = append(parts, fmt.Sprintf("%s %.1f", name, cpuSeconds(b.rig.Servers[name])-before[name]))
		}
		return strings.Join(parts, ", ")
	}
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
