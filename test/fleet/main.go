// Fleet measures the planner, the applier and the webhook on many Deployments, against a real API server and
// Prometheus. It runs on Linux. docs/scaling-out.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

const historyDays = 28

var targets = flag.String("targets", "cpu=70%", "the setting of every Deployment, such as cpu=auto")

var resize = flag.Bool("requests", false, "give every Deployment requests: auto, and a memory request to apply")

type bench struct {
	count, cold int
	watch       time.Duration

	rig         testbed.Rig
	kube        client.WithWatch
	fleet       []*service
	deployments []*appsv1.Deployment
	applier     *testbed.Process

	deploymentTemplate *appsv1.Deployment
	podTemplate        *corev1.Pod
}

func main() {
	var b bench
	flag.IntVar(&b.count, "deployments", 1000, "the size of the fleet")
	flag.IntVar(&b.cold, "cold", 0, "how many to plan cold, if not all; the rest repeat their load and get copies of their caches")
	flag.DurationVar(&b.watch, "watch", time.Minute, "how long to measure the applier between the planner's runs")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context) error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("memory and CPU are read from /proc, so this needs Linux")
	case b.count < 1:
		return errors.New("-deployments must be at least 1")
	case b.watch <= 0 || b.watch%applierScrape != 0:
		return fmt.Errorf("-watch must be a multiple of %s, so that it holds whole ticks and scrapes", applierScrape)
	}
	if b.cold < 1 || b.cold > b.count {
		b.cold = b.count
	}
	defer b.rig.Stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	var warm run
	var inRun, betweenRuns float64
	for _, phase := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"start the cluster", b.startCluster},
		{"write the history", func(ctx context.Context) error { return b.startPrometheus(ctx, cancel) }},
		{"create the fleet", func(ctx context.Context) error { return b.populate(ctx, b.fleet[:b.cold]) }},
		{"cold run", func(ctx context.Context) error { _, err := b.plan(ctx, "cold"); return err }},
		{"create any twins", func(ctx context.Context) error { return b.populate(ctx, b.fleet[b.cold:]) }},
		{"age the caches and schedules", b.age},
		// It reads a workload's ConfigMap, which by now has its full size.
		{"load the webhook", b.loadWebhook},
		{"start the applier", b.startApplier},
		{"warm run", func(ctx context.Context) (err error) {
			before := cpuSeconds(b.applier)
			if warm, err = b.plan(ctx, "warm"); err != nil {
				return err
			}
			inRun = cpuSeconds(b.applier) - before
			fmt.Printf("applier in the warm run: %.4f cores, %.0f MiB\n", inRun/warm.took.Seconds(), peakMiB(b.applier))
			return nil
		}},
		{"watch the applier", func(ctx context.Context) (err error) { betweenRuns, err = b.watchApplier(ctx, b.watch); return err }},
		{"report and outlook", b.ask},
		{"rise alone", b.riseAlone},
		{"rise together", b.riseTogether},
		{"let the applier finish", b.awaitQuiet},
	} {
		began := time.Now()
		if err := phase.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", phase.name, err)
		}
		fmt.Fprintf(os.Stderr, "[%s: %.1f s]\n", phase.name, time.Since(began).Seconds())
	}
	if b.applier.Ended() != nil {
		return fmt.Errorf("the applier ended:\n%s", b.applier.Log())
	}
	fmt.Printf("applier in all: %s\n", memory(b.applier))
	period := max(plannerPeriod, warm.took)
	cores := (inRun + betweenRuns*(period-warm.took).Seconds()) / period.Seconds()
	fmt.Printf("deployments=%d plan_s=%.1f planner_mib=%.0f applier_mib=%.0f applier_cores=%.3f\n",
		b.count, warm.took.Seconds(), warm.peakMiB, peakMiB(b.applier), cores)
	return nil
}

func (b *bench) startCluster(context.Context) (err error) {
	b.rig.Resize = *resize
	if err = b.rig.Start(); err == nil {
		b.kube, err = client.NewWithWatch(b.rig.Config, client.Options{})
	}
	return err
}

// startPrometheus gives it the fleet's history, and goes on feeding it in the background.
func (b *bench) startPrometheus(ctx context.Context, fail func(error)) error {
	end := minuteOf(time.Now())
	start, blocks := end-historyDays*day, filepath.Join(b.rig.Dir, "blocks")
	b.fleet = newFleet(b.count, b.cold, start, end)
	samples, err := writeHistory(blocks, b.fleet, start, end)
	if err != nil {
		return err
	}
	fmt.Printf("fleet: %d Deployments, %d days, %d samples in Prometheus, %d cores\n", b.count, historyDays, samples, runtime.NumCPU())
	if err := b.rig.StartPrometheus(blocks, applierScrape); err != nil {
		return err
	}
	go func() { fail(feed(ctx, &b.rig, b.fleet, end)) }()
	return nil
}

// each works on a few Deployments at a time, until one fails.
func each(ctx context.Context, deployments []*appsv1.Deployment, work func(int, *appsv1.Deployment) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, d := range deployments {
		group.Go(func() error {
			err := context.Cause(ctx)
			if err == nil {
				err = work(i, d)
			}
			if err != nil {
				return fmt.Errorf("%s/%s: %w", d.Namespace, d.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}
