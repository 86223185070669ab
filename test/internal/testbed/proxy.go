package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"
)

// A Proxy stands in front of the real Prometheus, to record requests and inject faults.
// It is also a handler, so a test can serve it again behind TLS or a path prefix.
type Proxy struct {
	URL string

	prometheus http.Handler
	mu         sync.Mutex
	fault      Fault
	requests   []Request
}

// A Request is one that the proxy received.
type Request struct {
	Header http.Header
	Form   url.Values
}

// A Fault answers a request in Prometheus' place, and may pass it on.
type Fault func(w http.ResponseWriter, r *http.Request, prometheus http.Handler)

// silent is the log of servers whose clients get killed, which is no news.
var silent = log.New(io.Discard, "", 0)

func newProxy(b *Bed) *Proxy {
	target, err := url.Parse(shared.prometheus)
	b.Must(err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = silent
	p := &Proxy{prometheus: forward}
	server := httptest.NewServer(p)
	b.t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Inject applies a fault to all later requests. Nil ends it.
func (p *Proxy) Inject(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// Requests returns the requests so far, oldest first.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// ServeHTTP passes a request on. A fault finds its Form parsed.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if err := errors.Join(readErr, r.ParseForm()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	p.mu.Lock()
	p.requests = append(p.requests, Request{Header: r.Header.Clone(), Form: r.Form})
	fault := p.fault
	p.mu.Unlock()

	if fault == nil {
		p.prometheus.ServeHTTP(w, r)
		return
	}
	fault(w, r, p.prometheus)
}

// Down is the fault of dropping every connection.
func Down(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Empty is the fault of a Prometheus that has lost its data.
func Empty(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	kind := model.ValVector
	if strings.HasSuffix(r.URL.Path, "/query_range") {
		kind = model.ValMatrix
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":%q,"result":[]}}`, kind)
}

// Status is the fault of answering with an HTTP error.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, http.StatusText(code), code)
	}
}

// Slow is the fault of answering late.
func Slow(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		select {
		case <-time.After(delay):
			prometheus.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Rewrite is the fault of editing the real reply's JSON.
func Rewrite(edit func(reply string) string) Fault {
	return func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		r.Header.Del("Accept-Encoding")
		reply := httptest.NewRecorder()
		prometheus.ServeHTTP(reply, r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Code)
		fmt.Fprint(w, edit(reply.Body.String()))
	}
}

// Partial is the fault of a store that warns, with HTTP 200, that it left data out, as Thanos does.
func Partial(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
	Rewrite(func(reply string) string {
		return strings.Replace(reply, "{", `{"warnings":["partial response: a store is unavailable"],`, 1)
	})(w, r, prometheus)
}
