package prom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/api"
	"golang.org/x/oauth2"

	"github.com/tidetable/tidetable/internal/cluster/config"
)

const (
	attempts     = 4
	firstBackoff = 250 * time.Millisecond
	longestWait  = 30 * time.Second
)

var (
	errPartial = errors.New("the reply is partial")
	// VictoriaMetrics marks a partial reply with a field that the client library does not read.
	partialMark = regexp.MustCompile(`"isPartial"\s*:\s*true`)
)

// An endpoint is one URL, with what the client library lacks: a bound on queries, retries, whole
// replies only, and errors that carry no secret.
type endpoint struct {
	api.Client
	// name is the URL without credentials or parameters.
	name   string
	config config.Prometheus
	slots  chan struct{}
}

// Do implements api.Client.
func (e *endpoint) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	request.URL.RawQuery = e.withParams(request.URL.Query()).Encode()
	for attempt := 1; ; attempt++ {
		response, body, err := e.try(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		status := response.StatusCode
		busy := status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
		if !busy || attempt == attempts {
			return response, body, refusal(status, body)
		}
		select {
		case <-time.After(backoff(attempt, response.Header)):
		case <-ctx.Done():
			return response, body, refusal(status, body)
		}
	}
}

// withParams asks Thanos and VictoriaMetrics for whole, unshifted replies. Other servers ignore these.
func (e *endpoint) withParams(params url.Values) url.Values {
	params.Set("partial_response", "false")
	params.Set("deny_partial_response", "1")
	params.Set("nocache", "1")
	for name, value := range e.config.Params {
		params.Set(name, value)
	}
	return params
}

func (e *endpoint) try(ctx context.Context, request *http.Request) (response *http.Response, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, e.config.Timeout)
	defer cancel()
	request = request.Clone(ctx)
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	response, body, err = e.Client.Do(ctx, request)
	// These two would print the URL's parameters, and whatever the token server echoes.
	if login, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = fmt.Errorf("the OAuth2 server answered %d; check prometheus.http.oauth2", login.Response.StatusCode)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("%w; check prometheus.url, and that it can be reached", failed.Err)
	}
	return response, body, err
}

func backoff(attempt int, header http.Header) time.Duration {
	wait := firstBackoff << (attempt - 1)
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 16); err == nil {
		wait = max(wait, time.Duration(seconds)*time.Second)
	}
	return min(wait+rand.N(wait/2), longestWait)
}

// refusal explains a reply that cannot be used. The rest, such as a bad query, the client library explains.
func refusal(status int, body []byte) error {
	// From outside the cluster, the API server stands in between, and may be the one that refuses.
	var kube struct{ Kind, Message string }
	switch {
	case status >= 400 && json.Unmarshal(body, &kube) == nil && kube.Kind == "Status":
		return fmt.Errorf("the API server's proxy answered %d: %s; check that the Service has that port and Ready pods, "+
			"and that you may create services/proxy, or give --prometheus-url with a port-forward", status, kube.Message)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("it answered %d; check the credentials in prometheus.http", status)
	case status == http.StatusNotFound:
		return errors.New("it answered 404; check the Service, the port and the path in prometheus.url (the path of Mimir is /prometheus)")
	case status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented:
		return fmt.Errorf("it kept answering %d; check its health and its limits", status)
	case status == http.StatusOK && (partialMark.Match(body[:min(len(body), 256)]) || partialMark.Match(body[max(0, len(body)-256):])):
		return errPartial
	}
	return nil
}
