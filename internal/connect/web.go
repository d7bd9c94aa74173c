package connect

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/weir/weir/pkg/agent"
)

// Of an answer so much is read, and so much is quoted.
const answerBytes, quotedRunes = 64 << 10, 200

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

// Submit sends JSON, with the secret as the user's password or else as a bearer token. It
// returns the status and the start of the answer. An error is an outage, or fatal.
func Submit(ctx context.Context, client *http.Client, c agent.Connection, method string, body []byte) (status int, said string, err error) {
	err = with(ctx, c, func(ctx context.Context, secret string) error {
		sent, err := http.NewRequestWithContext(ctx, method, c.URL, bytes.NewReader(body))
		if err != nil {
			return agent.Fatal(errors.Unwrap(err))
		}
		scheme, credentials := "Bearer ", secret
		if user := cmp.Or(c.User, sent.URL.User.Username()); user != "" {
			scheme, credentials = "Basic ", base64.StdEncoding.EncodeToString([]byte(user+":"+secret))
		}
		if strings.ContainsFunc(credentials, unicode.IsControl) {
			return agent.Fatal(errors.New("the token has a line end or another control character"))
		}
		if sent.Header.Set("Content-Type", "application/json"); credentials != "" {
			sent.Header.Set("Authorization", scheme+credentials)
		}
		answer, err := client.Do(sent)
		if IsUntrusted(err) {
			return agent.Fatal(withoutURL(err))
		} else if err != nil {
			return agent.Outage(withoutURL(err))
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(answer.Body, answerBytes)) // the status is what counts
		status, said = answer.StatusCode, quote(string(text), secret, credentials, strings.Trim(sent.URL.Path, "/"), sent.URL.RawQuery)
		return nil
	})
	return status, said, err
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

func withoutURL(err error) error {
	if withURL, isURL := errors.AsType[*url.Error](err); isURL {
		return withURL.Err
	}
	return err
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
		status, _, err = Submit(ctx, client, c, http.MethodHead, nil)
	}
	// A receiver need not know HEAD.
	if err == nil && status >= http.StatusMultipleChoices && status != http.StatusMethodNotAllowed && status != http.StatusNotImplemented {
		return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	}
	return err
}
