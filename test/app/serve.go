//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

func serve(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	work := flags.Duration("work", 11*time.Millisecond, "the CPU time that a request takes in all")
	start := flags.Duration("start", 5*time.Second, "how long to wait before listening")
	hold := flags.Duration("hold", 0, "how long a request also holds a lock, which uses no CPU")
	slowFrom := flags.Int64("slow-from", 0, "when a dependency becomes slow, in Unix seconds")
	slowFor := flags.Duration("slow-for", 0, "how long it stays so")
	if err := flags.Parse(args); err != nil {
		return err
	}
	time.Sleep(*start)

	mux, server := http.NewServeMux(), &worker{cost: *work, hold: *hold}
	var answered, waited atomic.Int64
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "work_seconds_count %d\nwork_seconds_sum %g\n", answered.Load(), time.Duration(waited.Load()).Seconds())
	})
	mux.HandleFunc("/work", func(w http.ResponseWriter, _ *http.Request) {
		defer func(began time.Time) { answered.Add(1); waited.Add(int64(time.Since(began))) }(time.Now())
		if since := time.Since(time.Unix(*slowFrom, 0)); since >= 0 && since < *slowFor {
			time.Sleep(time.Second)
		}
		if err := server.work(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return listen(ctx, mux)
}

func listen(ctx context.Context, mux *http.ServeMux) error {
	mux.HandleFunc("/ready", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Addr: port, Handler: mux}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}

// A worker answers one request at a time, in the order that they came.
type worker struct {
	cost, hold time.Duration
	turn       sync.Mutex
	// spent is the process's CPU time once every request so far is paid for.
	spent time.Duration
}

// work spins until the process has spent the cost of one more request. The connection and the HTTP count towards it,
// as they differ from one machine to the next. Throttling lengthens it.
func (w *worker) work() error {
	w.turn.Lock()
	defer w.turn.Unlock()
	time.Sleep(w.hold)
	now, err := cpuTime()
	// What an idle process spent on probes does not make the next requests free.
	w.spent = max(w.spent, now-w.cost/2) + w.cost
	for err == nil && now < w.spent {
		now, err = cpuTime()
	}
	return err
}

func cpuTime() (time.Duration, error) {
	var spent unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &spent)
	return time.Duration(spent.Nano()), err
}
