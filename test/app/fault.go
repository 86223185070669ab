//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"
)

// proxy stands in front of Prometheus, so that a test can make it slow or empty and leave the real one alone.
func proxy(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("proxy", flag.ExitOnError)
	to := flags.String("to", "", "Prometheus' address")
	delay := flags.Duration("delay", 0, "how long to sit on each query")
	empty := flags.Bool("empty", false, "answer as a Prometheus that has lost its data")
	if err := flags.Parse(args); err != nil {
		return err
	}
	target, err := url.ParseRequestURI(*to)
	if err != nil {
		return fmt.Errorf("-to: %w", err)
	}
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(*delay):
		case <-ctx.Done():
		}
		if !*empty {
			forward.ServeHTTP(w, r)
			return
		}
		kind := "vector"
		if strings.HasSuffix(r.URL.Path, "_range") {
			kind = "matrix"
		}
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":%q,"result":[]}}`, kind)
	})
	return listen(ctx, mux)
}

// crash aborts the Tidetable whose container it was attached to. Deleting the pod would let it shut down in good order.
func crash() error {
	command, err := os.ReadFile("/proc/1/cmdline")
	if err != nil || !bytes.HasPrefix(command, []byte("/tidetable\x00")) {
		return errors.New("process 1 is not Tidetable; run this with kubectl debug --target")
	}
	return syscall.Kill(1, syscall.SIGABRT)
}
