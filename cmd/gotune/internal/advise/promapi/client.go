// Package promapi reads from the query API of Prometheus, and of the servers that copy it: Thanos,
// Mimir and VictoriaMetrics.
//
// Every call gives the whole answer or an error. A [Client] makes one request at a time. It waits
// when the server is busy, and asks for less at once when a query is over the server's limits.
//
// It does not use client_golang's API client, which reads a body of any length and drops
// VictoriaMetrics' mark of a partial answer.
package promapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

const (
	// maxBody bounds an answer. The queries of package fleet give about a MiB.
	maxBody = 32 << 20
	// timeout is a little over Prometheus's own, so that its error comes first.
	timeout = 130 * time.Second
	// tries is how often a busy server is asked. The pauses double from a second, to 15 s in all.
	tries = 5
	// longestPause is the most of a Retry-After that is waited for.
	longestPause = time.Minute
)

// A Client asks one server. It is for one goroutine.
type Client struct {
	server *remote.Server
	// Wait pauses before another try, and may tell the user why.
	Wait func(ctx context.Context, pause time.Duration, why error) error
	// getOnly is set once the server, or a proxy before it, has refused a POST.
	getOnly bool
	// span is the most time that one query covers. It shrinks when the server refuses one.
	span time.Duration
}

// New returns a client for the server.
func New(server *remote.Server) *Client {
	return &Client{server: server, span: longestSpan, Wait: func(ctx context.Context, pause time.Duration, _ error) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			return nil
		}
	}}
}

// Clone returns a client for another goroutine. Both call the same Wait.
func (c *Client) Clone() *Client {
	clone := *c
	return &clone
}

// Address returns the server's URL, without credentials.
func (c *Client) Address() string { return c.server.Address() }

// An envelope is what every answer of the API comes in.
type envelope struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	IsPartial bool     `json:"isPartial"`
	Data      any      `json:"data"`
}

// A failure is an error that another request may get past.
type failure struct {
	error
	// isBusy says that the same request may succeed later, and isTooMuch that a smaller one may.
	isBusy, isTooMuch bool
	retryAfter        time.Duration
}

func (f failure) Unwrap() error { return f.error }

// call decodes the data of an answer into data. It tries again while the server is busy.
func (c *Client) call(ctx context.Context, path string, form url.Values, data any) error {
	// Thanos and VictoriaMetrics answer from the stores that are up, unless they are told not to.
	form.Set("partial_response", "false")
	form.Set("deny_partial_response", "1")
	for try, pause := 1, time.Second; ; try, pause = try+1, 2*pause {
		err := c.callOnce(ctx, path, form, data)
		var f failure
		if !errors.As(err, &f) || !f.isBusy || try == tries || f.retryAfter > longestPause {
			return err
		}
		if err := c.Wait(ctx, max(pause, f.retryAfter), err); err != nil {
			return err
		}
	}
}

func (c *Client) callOnce(ctx context.Context, path string, form url.Values, data any) error {
	post := !c.getOnly && path != namesPath
	resp, err := c.server.Read(ctx, remote.Request{
		Path: "api/v1/" + path, Form: form, Post: post, Accept: "application/json", MaxBytes: maxBody, Timeout: timeout,
	})
	switch {
	case errors.Is(err, remote.ErrTooLarge), errors.Is(err, remote.ErrTooSlow):
		return failure{error: hint.With(err, askForLess), isTooMuch: true}
	case errors.Is(err, remote.ErrCutOff):
		return failure{error: hint.With(err, "check the connection and any proxy, and try again"), isBusy: true}
	case err != nil:
		return err
	case post && (resp.Status == http.StatusMethodNotAllowed || resp.Status == http.StatusNotImplemented):
		c.getOnly = true
		return c.callOnce(ctx, path, form, data)
	}
	answer := envelope{Data: data}
	malformed := json.Unmarshal(resp.Body, &answer)
	switch {
	case resp.Status != http.StatusOK || answer.Status == "error":
		return c.rejection(resp, answer)
	case malformed != nil || answer.Status != "success":
		return c.notTheAPI(resp)
	}
	// PromQL's own remarks are about the query, not about what data there was.
	missing := slices.DeleteFunc(answer.Warnings, func(text string) bool { return strings.HasPrefix(text, "PromQL info:") })
	if len(missing) == 0 && !answer.IsPartial {
		return nil
	}
	err = fmt.Errorf("%s gave only part of an answer", c.Address())
	if len(missing) > 0 {
		err = fmt.Errorf("%w: %s", err, c.server.Quote(strings.Join(missing, "; ")))
	}
	return failure{error: hint.With(err, "the missing part may hold the peak, so nothing is advised: try again when all of its stores are up"), isBusy: true}
}

const askForLess = "ask for less, with --selector or a shorter --since"

// rejection returns the error for an answer that says that it failed.
func (c *Client) rejection(resp *remote.Response, answer envelope) error {
	err := fmt.Errorf("%s answered %d %s", c.Address(), resp.Status, http.StatusText(resp.Status))
	if reason := cmp.Or(answer.Error, string(resp.Body)); reason != "" && !isHTML(resp.Body) {
		err = fmt.Errorf("%w: %s", err, c.server.Quote(reason))
	}
	switch status := resp.Status; {
	case answer.ErrorType == "timeout", status == http.StatusGatewayTimeout,
		status == http.StatusUnprocessableEntity, status == http.StatusRequestEntityTooLarge:
		return failure{error: hint.With(err, askForLess), isTooMuch: true}
	case status == http.StatusTooManyRequests, status >= 500:
		err = hint.With(err, "the server is busy or down: try again later, or %s", askForLess)
		return failure{error: err, isBusy: true, retryAfter: retryAfter(resp.Header)}
	case status == http.StatusBadRequest && answer.Error != "":
		// Mimir and Amazon's service refuse a long range like this. Prometheus refuses a bad query.
		return failure{error: hint.With(err, "check --selector, or %s", askForLess), isTooMuch: true}
	}
	return hint.With(err, whereItIs)
}

const whereItIs = "give the address that /api/v1/query is below, such as http://prometheus:9090, " +
	"http://mimir/prometheus or http://vmselect:8481/select/0/prometheus"

func (c *Client) notTheAPI(resp *remote.Response) error {
	switch {
	case isHTML(resp.Body):
		err := hint.With(fmt.Errorf("%s answered with an HTML page, not as Prometheus's query API does", c.Address()), whereItIs)
		return hint.With(err, "if that is a login page, put a bearer token in $%s", remote.TokenVariable)
	case bytes.HasPrefix(resp.Body, []byte("# ")):
		return hint.With(fmt.Errorf("%s is one program's metrics, not a Prometheus", c.Address()), "leave out --prometheus")
	}
	return hint.With(fmt.Errorf("the answer of %s is cut off, or is not that of Prometheus's query API", c.Address()), whereItIs)
}

func isHTML(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }

// retryAfter returns the pause that a server asks for, or zero.
func retryAfter(h http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(h.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return time.Until(when)
	}
	return 0
}
