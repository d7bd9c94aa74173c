package radius

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"errors"
	"net/netip"

	"layeh.com/radius"
	"layeh.com/radius/rfc2869"
)

// checkStatusServer verifies the Message-Authenticator, which RFC 5997 requires: this
// request's own authenticator is random, and proves nothing.
func checkStatusServer(request *radius.Packet) error {
	signature, signed := request.Lookup(rfc2869.MessageAuthenticator_Type)
	if !signed {
		return errors.New("it is a Status-Server with no Message-Authenticator")
	}
	signature = bytes.Clone(signature)
	request.Set(rfc2869.MessageAuthenticator_Type, make([]byte, md5.Size))
	blanked, err := request.MarshalBinary()
	if err != nil {
		return err
	}
	mac := hmac.New(md5.New, request.Secret)
	mac.Write(blanked)
	if !hmac.Equal(mac.Sum(nil), signature) {
		return errors.New("its Message-Authenticator does not fit the secret")
	}
	return nil
}

// answerStatus submits nothing, which fails as a request would while the workflow is paused
// or its queue is full. A proxy then keeps to its other servers.
func (s *server) answerStatus(request *radius.Packet, from netip.AddrPort) {
	if _, err := s.intake.Submit(func() ([]byte, error) { return nil, nil }); err == nil {
		s.answer(request, from)
	}
}
