//go:build unix

// Command app is both ends of the tests on real pods: `app serve` spends CPU on each request, and `app load` sends them.
// `app work` takes jobs from NATS. `app proxy` and `app crash` inject faults.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
)

const port = ":8080"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := errors.New("usage: app serve|work|load|proxy|crash [flags]")
	switch args := os.Args[1:]; {
	case len(args) > 0 && args[0] == "serve":
		err = serve(ctx, args[1:])
	case len(args) > 0 && args[0] == "work":
		err = work(ctx, args[1:])
	case len(args) > 0 && args[0] == "load":
		err = generate(ctx, args[1:])
	case len(args) > 0 && args[0] == "proxy":
		err = proxy(ctx, args[1:])
	case len(args) > 0 && args[0] == "crash":
		err = crash()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// serviceName admits no address and no domain, which keeps the load in the generator's own namespace.
var serviceName = regexp.MustCompile(`^[a-z][-a-z0-9]*$`)

// generate prints a line of JSON for each second.
func generate(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("load", flag.ExitOnError)
	var wave load.Wave
	service := flags.String("service", "", "the name of a Service in this namespace")
	path, body := flags.String("path", "work", "what to ask for"), flags.String("body", "", "JSON to post")
	stream := flags.String("stream", "", "publish jobs to this stream, as the Service is NATS")
	length := flags.Duration("duration", 0, "when to stop")
	flags.StringVar((*string)(&wave.Shape), "shape", string(load.Sine), "sine or square")
	flags.Float64Var(&wave.Low, "low", 10, "requests a second at the trough")
	flags.Float64Var(&wave.High, "high", 50, "requests a second at the peak")
	flags.DurationVar(&wave.Period, "period", 300*time.Second, "the length of a cycle")
	flags.Int64Var(&wave.Origin, "origin", 0, "the start of an earlier cycle, in Unix seconds")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if !serviceName.MatchString(*service) {
		return fmt.Errorf("-service: %q is not the name of a Service", *service)
	}
	request := load.HTTP("http://"+*service+port+"/"+*path, *body)
	if *stream != "" {
		q, err := openQueue(ctx, *service, *stream)
		if err != nil {
			return err
		}
		request = q.publish
	}
	out := json.NewEncoder(os.Stdout)
	var writeErr error
	err := load.Send(ctx, request, wave, *length, func(second load.Second) {
		writeErr = cmp.Or(writeErr, out.Encode(second))
	})
	return errors.Join(err, writeErr)
}
