package sso

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/deploy/local/testbuild"
	"github.com/weir/weir/e2e/scenario"
)

func newProviderWithTLS(t *testing.T, certificate *local.Certificate) *mockoidc.MockOIDC {
	config := &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile))}}
	provider := must(mockoidc.NewServer(nil))
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, provider.Start(tls.NewListener(socket, config), config))
	t.Cleanup(func() { _ = provider.Server.Close() })
	return provider
}

func TestACommandSignsInOverTLSWithTheProvidersToken(t *testing.T) {
	t.Parallel()
	program := must(testbuild.Weir())
	ctx, cancel := context.WithTimeout(t.Context(), scenario.Timeout)
	defer cancel()
	certificate := must(local.NewCertificate(t.TempDir()))
	provider := newProviderWithTLS(t, certificate)
	address := must(local.FreeAddress())
	server := exec.CommandContext(ctx, program, "serve", "--listen", address, "--data", t.TempDir())
	server.Env = append(os.Environ(), "WEIR_TLS_CERT="+certificate.CertFile, "WEIR_TLS_KEY="+certificate.KeyFile, "WEIR_OIDC_CA="+certificate.CAFile,
		"WEIR_OIDC_ISSUER="+provider.Issuer(), "WEIR_OIDC_CLIENT_ID=weir-api", "WEIR_OIDC_CONSOLE_URL=https://"+address,
		"WEIR_OIDC_ADMINS=mediation, billing", "WEIR_OIDC_OPERATORS=")
	must(0, server.Start())
	defer func() {
		cancel()
		_ = server.Wait() // it has been killed
	}()
	list := func(env ...string) (string, error) {
		command := exec.CommandContext(ctx, program, "users", "list", "--server", "https://"+address)
		command.Env = append(os.Environ(), append(env, "GORACE=atexit_sleep_ms=0")...)
		said, err := command.CombinedOutput()
		return string(said), err
	}

	trust := "WEIR_SERVER_CA=" + certificate.CAFile
	token := "WEIR_TOKEN=" + tokenOf(provider, jwt.MapClaims{"roles": "billing"})
	for said, err := list(trust, token); err != nil; said, err = list(trust, token) {
		if ctx.Err() != nil {
			t.Fatalf("%v: %s", err, said)
		}
		time.Sleep(20 * time.Millisecond)
	}
	if said, _ := list(trust, "WEIR_TOKEN="+tokenOf(provider, jwt.MapClaims{"roles": "weir-operator"})); !strings.Contains(said, "no role") {
		t.Errorf("a variable that is set but empty has its default: %s", said)
	}
	// A server with a provider is not open to loopback, though it has no users.
	for only, want := range map[string]string{trust: "credentials are missing", token: "certificate"} {
		if said, err := list(only); err == nil || !strings.Contains(said, want) {
			t.Errorf("expected a failure with %q, but got %v: %s", want, err, said)
		}
	}
}
