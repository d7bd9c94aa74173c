package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/sso"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/api"
)

// listen opens the address of the API and the health checks, with TLS if there is a certificate.
func (s serviceSettings) listen(ctx context.Context) (net.Listener, error) {
	if (s.Cert == "") != (s.Key == "") {
		return nil, SettingError{errors.New("set both WEIR_TLS_CERT and WEIR_TLS_KEY, or neither")}
	}
	// Under a limit, idle connections could keep the health checks out.
	listener, err := connect.Listen(ctx, s.Listen, math.MaxInt32, connect.ServerTLS{Cert: s.Cert, Key: s.Key})
	if errors.Is(err, agent.ErrFatal) {
		return nil, SettingError{fmt.Errorf("WEIR_TLS_CERT and WEIR_TLS_KEY: %w", err)}
	}
	return listener, err
}

func (s serviceSettings) urlOf(listener net.Listener) string {
	if s.Cert == "" {
		return "http://" + listener.Addr().String()
	}
	return "https://" + listener.Addr().String()
}

// guardedAPI refuses an address at which strangers would need no credentials.
func (s serviceSettings) guardedAPI(ctx context.Context, service *control.Service) (http.Handler, error) {
	provider, err := s.OIDC.provider()
	if err != nil {
		return nil, err
	}
	service.Users.Provider = provider
	hasUsers, err := service.Users.Exist(ctx)
	if err != nil {
		return nil, err
	}
	token := s.Token.value()
	if !hasUsers && token == "" && provider == nil && !api.IsLoopback(s.Listen) {
		return nil, fmt.Errorf("anyone who reaches %s could run workflows; set WEIR_TOKEN or WEIR_TOKEN_FILE, or listen on 127.0.0.1 until there are users", s.Listen)
	}
	return api.Guarded(ctx, service, token)
}

// provider returns nil if there is no single sign-on.
func (s oidcSettings) provider() (*sso.Provider, error) {
	if s.Issuer == "" && s.ClientID == "" && s.ConsoleURL == "" {
		return nil, nil
	}
	web, err := trusting(s.CA, "WEIR_OIDC_CA")
	err = errors.Join(err, checkSecureURL("WEIR_OIDC_ISSUER", s.Issuer), checkSecureURL("WEIR_OIDC_CONSOLE_URL", s.ConsoleURL))
	if s.ClientID == "" {
		err = errors.Join(err, errors.New("single sign-on needs WEIR_OIDC_CLIENT_ID"))
	}
	if err != nil {
		return nil, SettingError{err}
	}
	web.Timeout = connect.Timeout
	return &sso.Provider{
		Issuer: s.Issuer, ClientID: s.ClientID, ClientSecret: s.ClientSecret.value(), HTTP: web,
		Console: strings.TrimSuffix(s.ConsoleURL, "/") + "/", Scopes: listIn("WEIR_OIDC_SCOPES", s.Scopes), Audience: cmp.Or(s.Audience, s.ClientID),
		NameClaim: s.NameClaim, RoleClaim: s.RoleClaim,
		Roles: []sso.Role{
			{Name: string(client.Admin), Values: listIn("WEIR_OIDC_ADMINS", s.Admins)},
			{Name: string(client.Operator), Values: listIn("WEIR_OIDC_OPERATORS", s.Operators)},
			{Name: string(client.Viewer), Values: listIn("WEIR_OIDC_VIEWERS", s.Viewers)},
		},
	}, nil
}

// listIn returns a variable's values without the spaces around them. One that is set but empty has none, though it was read as its default.
func listIn(variable string, read []string) (values []string) {
	if text, isSet := os.LookupEnv(variable); isSet && text == "" {
		return nil
	}
	for _, value := range read {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

func checkSecureURL(variable, text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.User != nil || strings.ContainsAny(text, "?#") {
		return fmt.Errorf("single sign-on needs %s to be a URL with no user or query, such as https://example.org/path", variable)
	}
	if address.Scheme == "https" || address.Scheme == "http" && api.IsLoopback(address.Host) {
		return nil
	}
	return fmt.Errorf("%s must start with https://, unless it is on loopback", variable)
}

// trusting returns a client that trusts the authorities in a PEM text or, with none, the system's.
func trusting(authorities, variable string) (*http.Client, error) {
	if authorities == "" {
		return new(http.Client), nil
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(authorities)) {
		return nil, SettingError{fmt.Errorf("the file that %s names holds no PEM certificate", variable)}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	return &http.Client{Transport: transport}, nil
}
