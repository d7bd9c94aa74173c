package scenario

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// secret is that of the webhook and of the mail server.
const secret = "s3cr3t-of-the-receivers"

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text + "\n")
	return errors.Join(err, file.Close())
}

// startWebhook returns the URL of a receiver that logs what is rightly signed. It fails
// the first message.
func startWebhook(t *testing.T, log string) string {
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		signer := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(signer, "%s.%s.%s", r.Header.Get("Weir-Id"), r.Header.Get("Weir-Time"), body)
		switch {
		case r.Header.Get("Weir-Signature") != hex.EncodeToString(signer.Sum(nil)):
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost && (posts.Add(1) == 1 || appendTo(log, string(body)) != nil):
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// startMail returns the address of a mail server that logs the letters of the user weir.
func startMail(t *testing.T, log string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{log: log}, nil }))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String(), nil
}

type mailSession struct {
	log      string
	signedIn bool
}

func (*mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.signedIn = user == "weir" && password == secret
		if !s.signedIn {
			return errors.New("no such user with the password " + password)
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (*mailSession) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (*mailSession) Reset()                               {}
func (*mailSession) Logout() error                        { return nil }

func (s *mailSession) Data(r io.Reader) error {
	letter, err := io.ReadAll(r)
	return errors.Join(err, appendTo(s.log, string(letter)))
}
