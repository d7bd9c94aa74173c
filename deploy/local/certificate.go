package local

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificate is a throwaway certificate for servers and clients on loopback.
type Certificate struct {
	// The files are PEM. CAFile holds the authority, which has signed nothing else.
	CAFile, CertFile, KeyFile string
}

// NewCertificate makes an authority and a certificate in a new folder of dir.
func NewCertificate(dir string) (*Certificate, error) {
	dir, err := makeFolder(dir, "certificate")
	if err != nil {
		return nil, err
	}
	from := time.Now().Add(-time.Hour)
	until := time.Now().AddDate(0, 0, 7)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "throwaway authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, NotBefore: from, NotAfter: until,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	save := func(name, kind string, der []byte, failure error) string {
		path := filepath.Join(dir, name)
		err = errors.Join(err, failure, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	var c Certificate
	der, failure := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	c.CAFile = save("ca.pem", "CERTIFICATE", der, failure)
	der, failure = x509.CreateCertificate(rand.Reader, leaf, authority, leafKey.Public(), authorityKey)
	c.CertFile = save("cert.pem", "CERTIFICATE", der, failure)
	der, failure = x509.MarshalPKCS8PrivateKey(leafKey)
	c.KeyFile = save("key.pem", "PRIVATE KEY", der, failure)
	return &c, err
}

// ClientConfig trusts the authority, and offers the certificate to a server that asks.
func (c *Certificate) ClientConfig() (*tls.Config, error) {
	authority, err := os.ReadFile(c.CAFile)
	if err != nil {
		return nil, err
	}
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(authority)
	return config, err
}
