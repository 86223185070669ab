package prom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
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
	response, body, err := e.Client.Do(ctx, request)
	// These two would print the URL's parameters, and whatever the token server echoes.
	if login, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, nil, fmt.Errorf("the OAuth2 server answered %d; check prometheus.http.oauth2", login.Response.StatusCode)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, fmt.Errorf("%w; check prometheus.url, and that it can be reached", failed.Err)
	} else if err != nil {
		return nil, nil, err
	}
	return response, body, refusal(response.StatusCode, body)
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
	case busy(status):
		return fmt.Errorf("it kept answering %d; check its health and its limits", status)
	case status == http.StatusOK && (partialMark.Match(body[:min(len(body), 256)]) || partialMark.Match(body[max(0, len(body)-256):])):
		return errPartial
	}
	return nil
}
