package connect

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/pkg/agent"
)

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
