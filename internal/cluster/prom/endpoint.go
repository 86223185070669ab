package prom

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/prometheus/client_golang/api"
	"golang.org/x/oauth2"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tidetable/tidetable/internal/cluster/config"
)

const (
	attempts     = 4
	firstBackoff = 250 * time.Millisecond
	longestWait  = 30 * time.Second
)

// An endpoint is one URL, with what the client library lacks: a bound on queries, retries, whole
// replies only, and errors that carry no secret.
type endpoint struct {
	api.Client
	// name is the URL without credentials or parameters.
	name   string
	config config.Prometheus
	slots  chan struct{}
	// matchers pick this cluster's series.
	matchers []string
	// strict is set once the server has refused the hints, as Google's does any parameter that it does not know.
	strict atomic.Bool
}

// Do implements api.Client.
func (e *endpoint) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	hinted := !e.strict.Load()
	response, body, err := e.send(ctx, request, hinted)
	if err == nil && hinted && response.StatusCode == http.StatusBadRequest {
		if response, body, err = e.send(ctx, request, false); err == nil && response.StatusCode == http.StatusOK {
			e.strict.Store(true)
		}
	}
	// These two would print the URL's parameters, and whatever the token server echoes.
	if login, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, nil, fmt.Errorf("the OAuth2 server answered %d; check prometheus.http.oauth2", login.Response.StatusCode)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, fmt.Errorf("%w; check prometheus.url, and that no NetworkPolicy keeps Tidetable out", failed.Err)
	} else if err != nil {
		return nil, nil, err
	}
	return response, body, refusal(response, body)
}

// hints ask Thanos and VictoriaMetrics for whole, unshifted replies.
var hints = map[string]string{"partial_response": "false", "deny_partial_response": "1", "nocache": "1"}

func (e *endpoint) send(ctx context.Context, original *http.Request, hinted bool) (*http.Response, []byte, error) {
	request, extra := original.Clone(ctx), map[string]string{}
	if e.config.SigV4 != nil {
		// The library's mark for retries is never sent, and yet the signature would cover it.
		request.Header.Del("Idempotency-Key")
	}
	if hinted {
		maps.Copy(extra, hints)
	}
	maps.Copy(extra, e.config.Params)
	params := request.URL.Query()
	for name, value := range extra {
		if value != "" {
			params.Set(name, value)
		}
	}
	request.URL.RawQuery = params.Encode()
	if original.GetBody != nil {
		// A form in memory can always be read again.
		request.Body, _ = original.GetBody()
	}
	return e.Client.Do(ctx, request)
}

func busy(status int) bool {
	return status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
}

// retrying tries again where the server says that it is busy. The client's timeout is for each attempt.
func retrying(once *http.Client) *http.Client {
	return (&retryablehttp.Client{
		HTTPClient: once, RetryMax: attempts - 1, RetryWaitMin: firstBackoff, RetryWaitMax: longestWait, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		CheckRetry: func(_ context.Context, response *http.Response, err error) (bool, error) {
			return err == nil && busy(response.StatusCode), nil
		},
		Backoff: func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
			return min(wait.Jitter(retryablehttp.DefaultBackoff(least, most, attempt, response), 0.5), most)
		},
	}).StandardClient()
}
