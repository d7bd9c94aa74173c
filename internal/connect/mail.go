package connect

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/wneessen/go-mail"

	"github.com/weir/weir/pkg/agent"
)

// Letter is an e-mail in plain text.
type Letter struct {
	From          string
	To            []string
	Subject, Text string
}

// SendMail sends a letter.
func SendMail(ctx context.Context, c agent.Connection, letter Letter) error {
	return with(ctx, c, func(ctx context.Context, secret string) error {
		message := mail.NewMsg()
		message.Subject(letter.Subject)
		message.SetBodyString(mail.TypeTextPlain, letter.Text)
		sender, err := mailClient(c, secret)
		if err := errors.Join(err, message.From(letter.From), message.To(letter.To...)); err != nil {
			return err
		}
		return sender.DialAndSendWithContext(ctx, message)
	})
}

func testMail(ctx context.Context, c agent.Connection, secret string) error {
	sender, err := mailClient(c, secret)
	if err == nil {
		err = sender.DialWithContext(ctx)
	}
	if err != nil {
		return err
	}
	return sender.Close()
}

// mailClient uses STARTTLS where the server offers it. The library sends a password
// without TLS to no server but localhost.
func mailClient(c agent.Connection, secret string) (*mail.Client, error) {
	trusted, err := TLS(c)
	if err != nil {
		return nil, err
	}
	address := AddressOf(c)
	options := []mail.Option{mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(trusted), mail.WithTimeout(Timeout)}
	if address.Scheme == "smtps" {
		options = append(options, mail.WithSSL(), mail.WithPort(mail.DefaultPortSSL))
	}
	if port, err := strconv.Atoi(address.Port()); err == nil {
		options = append(options, mail.WithPort(port))
	}
	if user := cmp.Or(c.User, address.User.Username()); user != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthPlain), mail.WithUsername(user), mail.WithPassword(secret))
	}
	return mail.NewClient(address.Hostname(), options...)
}
