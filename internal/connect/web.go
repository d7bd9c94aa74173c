package connect

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/pkg/agent"
)

// Of an answer so much is read, and so much is quoted.
const AnswerBytes, quotedRunes = 64 << 10, 200

// maxRetryAfter keeps one wrong header from stopping deliveries for days.
const maxRetryAfter = time.Hour

// WebClient returns a client that trusts a connection's authorities. It follows no redirect,
// which would take a message to a server that nobody has named.
func WebClient(c agent.Connection) (*http.Client, error) {
	trust, err := TLS(c)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: trust.RootCAs}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, nil
}

// Request is what is sent to a connection's URL. Its body is JSON, unless its header says otherwise.
type Request struct {
	Method string
	Header http.Header
	Body   []byte
}

// Answer is what a server has made of a request.
type Answer struct {
	Status int
	// Body may quote a secret, so it is for no message.
	Body string
	// Said is the start of its body, with no secret.
	Said string
	// RetryAfter is how long it asks to be left alone.
	RetryAfter time.Duration
}

// Submit sends a request, with the secret as the user's password or else as a bearer token. An
// error is transient, or fatal.
func Submit(ctx context.Context, client *http.Client, c agent.Connection, r Request) (got Answer, err error) {
	err = with(ctx, c, func(ctx context.Context, secret string) error {
		sent, err := http.NewRequestWithContext(ctx, r.Method, c.URL, bytes.NewReader(r.Body))
		if err != nil {
			return agent.Fatal(errors.Unwrap(err))
		}
		scheme, credentials := "Bearer ", secret
		if user := cmp.Or(c.User, sent.URL.User.Username()); user != "" {
			scheme = "Basic "
			credentials = base64.StdEncoding.EncodeToString([]byte(user + ":" + secret))
		}
		if strings.ContainsFunc(credentials, unicode.IsControl) {
			return agent.Fatal(errors.New("the token has a line end or another control character"))
		}
		sent.Header.Set("Content-Type", "application/json")
		maps.Copy(sent.Header, r.Header)
		if credentials != "" {
			sent.Header.Set("Authorization", scheme+credentials)
		}
		answer, err := client.Do(sent)
		if IsUntrusted(err) {
			return agent.Fatal(withoutURL(err))
		} else if err != nil {
			return agent.Outage(fmt.Errorf("no answer came: %w", withoutURL(err)))
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(answer.Body, AnswerBytes)) // the status is what counts
		said := quote(string(text), secret, credentials, unlessShort(strings.Trim(sent.URL.Path, "/")), sent.URL.RawQuery)
		got = Answer{Status: answer.StatusCode, Body: string(text), Said: said, RetryAfter: retryAfter(answer.Header)}
		return nil
	})
	return got, err
}

// retryAfter reads seconds or a date. A date counts from the server's own clock, which may be wrong.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	end, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(end.Sub(now), 0), maxRetryAfter)
}

func quote(answer string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			answer = strings.ReplaceAll(answer, secret, "…")
		}
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(answer, "?"), func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
	return fmt.Sprintf("%.*s", quotedRunes, strings.Join(words, " "))
}

// unlessShort leaves out a path that is too short for a token, and may be a word of the answer.
func unlessShort(path string) string {
	if len(path) < 8 {
		return ""
	}
	return path
}

func withoutURL(err error) error {
	if withURL, isURL := errors.AsType[*url.Error](err); isURL {
		return withURL.Err
	}
	return err
}

// Post sends a signed JSON message, whose id is the same if it is sent again.
func Post(ctx context.Context, c agent.Connection, id string, body []byte) error {
	return with(ctx, c, func(ctx context.Context, secret string) error {
		status, err := request(ctx, c, secret, http.MethodPost, id, body)
		if err == nil && status >= http.StatusMultipleChoices {
			return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
		}
		return err
	})
}

func request(ctx context.Context, c agent.Connection, secret, method, id string, body []byte) (status int, err error) {
	sent, err := http.NewRequestWithContext(ctx, method, c.URL, bytes.NewReader(body))
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	signer := hmac.New(sha256.New, []byte(secret))
	signer.Write(append([]byte(id+"."+now+"."), body...))
	sent.Header = http.Header{
		"Content-Type": {"application/json"}, "Weir-Id": {id}, "Weir-Time": {now}, "Weir-Signature": {hex.EncodeToString(signer.Sum(nil))},
	}
	client, err := WebClient(c)
	if err != nil {
		return 0, err
	}
	defer client.CloseIdleConnections()
	answer, err := client.Do(sent)
	if err != nil {
		return 0, withoutURL(err)
	}
	return answer.StatusCode, answer.Body.Close()
}

// testWeb signs its request as for a webhook, and signs in only if the server asks for that.
func testWeb(ctx context.Context, c agent.Connection, secret string) error {
	client, err := WebClient(c)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	status, err := request(ctx, c, secret, http.MethodHead, "test", nil)
	if status == http.StatusUnauthorized {
		var answer Answer
		answer, err = Submit(ctx, client, c, Request{Method: http.MethodHead})
		status = answer.Status
	}
	// A receiver need not know HEAD.
	if err == nil && status >= http.StatusMultipleChoices && status != http.StatusMethodNotAllowed && status != http.StatusNotImplemented {
		return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	}
	return err
}
