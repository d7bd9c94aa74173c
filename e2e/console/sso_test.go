//go:build cluster

package console

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir/weir/deploy/local"
)

func TestSingleSignOnLeadsToThePageThatWasAskedFor(t *testing.T) {
	s := newSite(t)
	provider, err := mockoidc.Run()
	s.must(err)
	defer provider.Server.Close()
	provider.QueueUser(&mockoidc.MockUser{Subject: markup, Groups: []string{"weir-operator"}})
	address, err := local.FreeAddress()
	s.must(err)
	s.env = []string{
		"WEIR_OIDC_ISSUER=" + provider.Issuer(), "WEIR_OIDC_CLIENT_ID=" + provider.ClientID, "WEIR_OIDC_CLIENT_SECRET=" + provider.ClientSecret,
		"WEIR_OIDC_CONSOLE_URL=http://" + address, "WEIR_OIDC_SCOPES=groups", "WEIR_OIDC_ROLE_CLAIM=groups",
	}
	s.start(token, "serve", "--listen", address)
	p := s.newTab()
	p.do(chromedp.Evaluate[chromedp.Void](`location.hash = "#/users"`))
	p.see("#sso:not([hidden])", "Use single sign-on")
	p.click("Use single sign-on")
	p.see("main", "You are sso:"+markup+", with the role operator")
	p.seeNo("main button", "Change your password")
}
