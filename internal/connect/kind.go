package connect

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// Kind is what a connection leads to.
type Kind string

// The kinds of connection.
const (
	Web      Kind = "HTTP"
	Mail     Kind = "SMTP"
	Postgres Kind = "PostgreSQL"
	MySQL    Kind = "MySQL"
	SQLite   Kind = "SQLite"
	SFTP     Kind = "SFTP"
	FTP      Kind = "FTP"
	S3       Kind = "S3"
	Kafka    Kind = "Kafka"
)

var kinds = map[string]Kind{
	"http": Web, "https": Web, "smtp": Mail, "smtps": Mail, "postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "sqlite": SQLite,
	"sftp": SFTP, "ftp": FTP, "ftps": FTP, "s3": S3, "kafka": Kafka, "kafkas": Kafka,
}

// Schemes returns those that a connection's URL may have, in order.
func Schemes() []string { return slices.Sorted(maps.Keys(kinds)) }

// KindOf returns "" for a URL that is of no known kind.
func KindOf(c agent.Connection) Kind { return kinds[AddressOf(c).Scheme] }

// AddressOf returns the parts of a connection's URL, which are empty if it is none.
func AddressOf(c agent.Connection) *url.URL {
	if address, err := url.Parse(c.URL); err == nil {
		return address
	}
	return new(url.URL)
}

// Find returns the connection that an agent's setting "connection" names, or its mistake.
func Find(config agent.Config, name string, wanted ...Kind) (agent.Connection, error) {
	c, err := config.System().Connection(name)
	if err != nil {
		return c, agent.Mistakef("connection", "%v", err)
	}
	if !slices.Contains(wanted, KindOf(c)) {
		names := make([]string, len(wanted))
		for i, kind := range wanted {
			names[i] = string(kind)
		}
		return c, agent.Mistakef("connection", "%s leads to %s, but this agent needs %s", c.Name, KindOf(c), strings.Join(names, " or "))
	}
	return c, nil
}

// PlaceOf tells the URL of a connection from others without showing its path, which may hold a token.
func PlaceOf(system agent.System, name string) string {
	profile, _ := system.Connection(name) // its agent has found it
	address := AddressOf(profile)
	place := address.Scheme + "://" + address.Host
	if path := strings.Trim(address.Path, "/"); path != "" {
		digest := sha256.Sum256([]byte(path))
		place += fmt.Sprintf("/#%x", digest[:4])
	}
	return place
}
