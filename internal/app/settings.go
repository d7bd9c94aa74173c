package app

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/caarlos0/env/v10"

	"github.com/weir/weir/internal/infra/redisdb"
	"github.com/weir/weir/pkg/client"
)

// SettingError is a mistake in a WEIR_* variable.
type SettingError struct{ error }

// The settings that come from the environment. docs/operate/cluster.md describes each.
type (
	clientSettings struct {
		Server   string `env:"WEIR_SERVER"`
		Token    secret `envPrefix:"WEIR_TOKEN"`
		User     string `env:"WEIR_USER"`
		Password secret `envPrefix:"WEIR_PASSWORD"`
		CA       string `env:"WEIR_SERVER_CA,file"`
	}

	commonSettings struct {
		System string `env:"WEIR_SYSTEM"`
		Name   string `env:"WEIR_NAME"`
	}

	serviceSettings struct {
		Listen   string       `env:"WEIR_LISTEN" envDefault:"127.0.0.1:8080"`
		Token    secret       `envPrefix:"WEIR_TOKEN"`
		Workers  int          `env:"WEIR_WORKERS"`
		LogLevel string       `env:"WEIR_LOG_LEVEL" envDefault:"info"`
		Cert     string       `env:"WEIR_TLS_CERT"`
		Key      string       `env:"WEIR_TLS_KEY"`
		OIDC     oidcSettings `envPrefix:"WEIR_OIDC_"`
	}

	oidcSettings struct {
		Issuer       string   `env:"ISSUER"`
		CA           string   `env:"CA,file"`
		ClientID     string   `env:"CLIENT_ID"`
		ClientSecret secret   `envPrefix:"CLIENT_SECRET"`
		ConsoleURL   string   `env:"CONSOLE_URL"`
		Scopes       []string `env:"SCOPES" envDefault:"profile,email"`
		Audience     string   `env:"AUDIENCE"`
		NameClaim    string   `env:"NAME_CLAIM" envDefault:"sub"`
		RoleClaim    string   `env:"ROLE_CLAIM" envDefault:"roles"`
		Viewers      []string `env:"VIEWERS" envDefault:"weir-viewer"`
		Operators    []string `env:"OPERATORS" envDefault:"weir-operator"`
		Admins       []string `env:"ADMINS" envDefault:"weir-admin"`
	}

	clusterSettings struct {
		Prefix   string        `env:"WEIR_PREFIX" envDefault:"weir"`
		Kafka    kafkaSettings `envPrefix:"WEIR_KAFKA_"`
		Redis    redisSettings `envPrefix:"WEIR_REDIS_"`
		Keys     keySettings   `envPrefix:"WEIR_KEYS_"`
		Postgres struct {
			URL      string `env:"URL,notEmpty"`
			Password secret `envPrefix:"PASSWORD"`
		} `envPrefix:"WEIR_POSTGRES_"`
	}

	kafkaSettings struct {
		Brokers    []string `env:"BROKERS,notEmpty"`
		Partitions int      `env:"PARTITIONS" envDefault:"12"`
		SASL       string   `env:"SASL"`
		Username   string   `env:"USERNAME"`
		Password   secret   `envPrefix:"PASSWORD"`
		TLS        tlsSettings
	}

	redisSettings struct {
		Addresses []string `env:"ADDRESSES,notEmpty"`
		Access    redisAccess
	}

	// keySettings is empty if the duplicate keys are in the ledger's Redis.
	keySettings struct {
		Addresses []string `env:"ADDRESSES"`
		Cluster   bool     `env:"CLUSTER"`
		Access    redisAccess
	}

	redisAccess struct {
		Master           string `env:"MASTER"`
		Replicas         *int   `env:"REPLICAS"`
		Durable          bool   `env:"DURABLE"`
		Username         string `env:"USERNAME"`
		Password         secret `envPrefix:"PASSWORD"`
		SentinelPassword secret `envPrefix:"SENTINEL_PASSWORD"`
		TLS              tlsSettings
	}

	// tlsSettings holds the content of each file.
	tlsSettings struct {
		On   bool   `env:"TLS"`
		CA   string `env:"TLS_CA,file"`
		Cert string `env:"TLS_CERT,file"`
		Key  string `env:"TLS_KEY,file"`
	}

	// secret is given by a variable, or in the file that the variable with _FILE names.
	secret struct {
		Text string `env:""`
		File string `env:"_FILE,file"`
	}
)

// readSettings reports every mistake at once, each under the name of its variable.
func readSettings[T any]() (settings T, err error) {
	var variable string
	err = env.ParseWithOptions(&settings, env.Options{
		OnSet: func(name string, _ any, _ bool) { variable = name },
		FuncMap: map[reflect.Type]env.ParserFunc{
			reflect.TypeFor[int](): func(text string) (any, error) {
				if n, err := strconv.ParseUint(text, 10, 16); err == nil {
					return int(n), nil
				}
				return nil, fmt.Errorf("%s must be a whole number, not %q", variable, text)
			},
			reflect.TypeFor[bool](): func(text string) (any, error) {
				if on, err := strconv.ParseBool(text); err == nil {
					return on, nil
				}
				return nil, fmt.Errorf("%s must be true or false, not %q", variable, text)
			},
		},
	})
	all, _ := errors.AsType[env.AggregateError](err)
	for i, mistake := range all.Errors {
		if parse, isParse := errors.AsType[env.ParseError](mistake); isParse {
			all.Errors[i] = parse.Err
		}
	}
	if err != nil {
		return settings, SettingError{cmp.Or(errors.Join(all.Errors...), err)}
	}
	return settings, nil
}

func (s serviceSettings) level() (level slog.Level, err error) {
	if level.UnmarshalText([]byte(s.LogLevel)) != nil {
		err = SettingError{fmt.Errorf("WEIR_LOG_LEVEL is debug, info, warn or error, not %q", s.LogLevel)}
	}
	return level, err
}

var topicName = regexp.MustCompile(`^[\w.-]+$`)

func (s clusterSettings) validate() error {
	switch {
	case !topicName.MatchString(s.Prefix):
		return SettingError{fmt.Errorf("WEIR_PREFIX may hold letters, digits, dots, - and _, but is %q", s.Prefix)}
	case s.Kafka.Partitions == 0:
		return SettingError{errors.New("WEIR_KAFKA_PARTITIONS must be 1 or more")}
	case s.Redis.Access.Master == "" && len(s.Redis.Addresses) > 1:
		return SettingError{errors.New("WEIR_REDIS_ADDRESSES names one server, or with WEIR_REDIS_MASTER the sentinels; only the duplicate keys can be on a Redis Cluster")}
	case len(s.Keys.Addresses) == 0 && (s.Keys.Cluster || s.Keys.Access != redisAccess{}):
		return SettingError{errors.New("the other WEIR_KEYS_* variables need WEIR_KEYS_ADDRESSES")}
	case s.Keys.Cluster && s.Keys.Access.Master != "":
		return SettingError{errors.New("WEIR_KEYS_MASTER is for Sentinel, and does not go with WEIR_KEYS_CLUSTER")}
	case !s.Keys.Cluster && s.Keys.Access.Master == "" && len(s.Keys.Addresses) > 1:
		return SettingError{errors.New("WEIR_KEYS_ADDRESSES names one server, with WEIR_KEYS_CLUSTER=true some nodes, or with WEIR_KEYS_MASTER the sentinels")}
	}
	return nil
}

func (s secret) value() string { return cmp.Or(s.Text, strings.TrimRight(s.File, "\r\n")) }

// server says how to reach a Redis. prefix starts the names of the variables.
func (s redisAccess) server(addresses []string, prefix string) (redisdb.Server, error) {
	config, err := s.TLS.config(prefix)
	return redisdb.Server{
		Addresses: addresses, Master: s.Master, TLS: config,
		Username: s.Username, Password: s.Password.value(), SentinelPassword: s.SentinelPassword.value(),
	}, err
}

// config returns nil if nothing is set. prefix starts the names of the variables.
func (s tlsSettings) config(prefix string) (*tls.Config, error) {
	if s == (tlsSettings{}) {
		return nil, nil
	}
	config := new(tls.Config)
	if s.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(s.CA)) {
			return nil, SettingError{fmt.Errorf("the file that %sTLS_CA names holds no PEM certificate", prefix)}
		}
	}
	if s.Cert != "" || s.Key != "" {
		pair, err := tls.X509KeyPair([]byte(s.Cert), []byte(s.Key))
		if err != nil {
			return nil, SettingError{fmt.Errorf("%sTLS_CERT and %[1]sTLS_KEY: %w", prefix, err)}
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// NewClient returns a client of a server, by default $WEIR_SERVER, with the credentials of the
// environment. Its Server is empty if neither names one.
func NewClient(server string) (*client.Client, error) {
	s, err := readSettings[clientSettings]()
	if err != nil {
		return nil, err
	}
	web, err := trusting(s.CA, "WEIR_SERVER_CA")
	return &client.Client{Server: cmp.Or(server, s.Server), Token: s.Token.value(), User: s.User, Password: s.Password.value(), HTTP: web}, err
}
