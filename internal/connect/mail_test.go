package connect

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/agent"
)

// answerMail lets anyone sign in, and tells as whom.
func answerMail(conn net.Conn, signedIn chan<- string) {
	defer conn.Close()
	text := textproto.NewConn(conn)
	for answer := "220 ready"; text.PrintfLine("%s", answer) == nil; {
		line, err := text.ReadLine()
		login, signsIn := strings.CutPrefix(line, "AUTH PLAIN ")
		switch {
		case err != nil:
			return
		case signsIn:
			plain, _ := base64.StdEncoding.DecodeString(login)
			signedIn <- string(plain)
			answer = "235 welcome"
		case line == "QUIT":
			answer = "221 bye"
		default:
			answer = "250-hello\r\n250 AUTH PLAIN"
		}
	}
}

func TestAMailServerIsCheckedByTheProfilesAuthority(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: issuer.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	signedIn := make(chan string, 1)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answerMail(conn, signedIn)
		}
	}()
	profile := agent.Connection{URL: "smtps://ops@" + listener.Addr().String()}
	if err := testMail(t.Context(), profile, "sesame"); !IsUntrusted(err) {
		t.Errorf("with no ca: %v", err)
	}

	profile.CA = agent.Path(filepath.Join(t.TempDir(), "ca.pem"))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	if err := os.WriteFile(string(profile.CA), authority, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := testMail(t.Context(), profile, "sesame"); err != nil {
		t.Fatal(err)
	}
	if len(signedIn) == 0 || <-signedIn != "\x00ops\x00sesame" {
		t.Error("the URL's user has not signed in")
	}
}
