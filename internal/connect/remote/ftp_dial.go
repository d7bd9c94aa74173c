package remote

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"

	"github.com/jlaffaye/ftp"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// implicitPort is where FTPS starts with a handshake, and not with AUTH TLS.
const implicitPort = "990"

// ftpDialer makes the sockets of one sign-in: the first for its commands, and the rest for data.
type ftpDialer struct {
	wire       *wire
	transcript *transcript
	// config is nil for plain FTP.
	config   *tls.Config
	implicit bool
	dialed   bool
}

func ftpOptions(c agent.Connection, w *wire, t *transcript) ([]ftp.DialOption, error) {
	address := connect.AddressOf(c)
	dialer := &ftpDialer{wire: w, transcript: t}
	options := []ftp.DialOption{ftp.DialWithDialFunc(dialer.dial), ftp.DialWithDebugOutput(t)}
	if address.Scheme == "ftp" {
		return options, nil
	}
	config, err := connect.TLS(c)
	if err != nil {
		return nil, err
	}
	// Servers demand that a transfer resumes the TLS session of its commands.
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	dialer.config = config
	dialer.implicit = address.Port() == implicitPort
	if dialer.implicit {
		return append(options, ftp.DialWithTLS(config)), nil
	}
	return append(options, ftp.DialWithExplicitTLS(config)), nil
}

// dial adds TLS itself, since the library does so only after AUTH TLS.
func (d *ftpDialer) dial(network, address string) (net.Conn, error) {
	s, err := d.wire.dialSocket(network, address)
	if err != nil {
		return nil, err
	}
	if !d.dialed {
		d.dialed = true
		if d.implicit {
			return tls.Client(s, d.config), nil
		}
		return s, nil
	}
	data := &dataConn{Conn: s, socket: s, transcript: d.transcript}
	if d.config != nil {
		data.secure = tls.Client(s, d.config)
		data.Conn = data.secure
	}
	return data, nil
}

// dataConn carries one listing, download or upload.
type dataConn struct {
	net.Conn
	socket *socket
	// secure is nil for plain FTP.
	secure     *tls.Conn
	transcript *transcript
	uploading  bool
}

func (c *dataConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.transcript.expectData(p[:n])
	return n, err
}

func (c *dataConn) Write(p []byte) (int, error) {
	c.uploading = true
	return c.Conn.Write(p)
}

// Handshake is what the library calls, in place of Write, for an empty file.
func (c *dataConn) Handshake() error {
	c.uploading = true
	if c.secure == nil {
		return nil
	}
	return c.secure.Handshake()
}

// Close lets the server end an upload. Under TLS it sends session tickets that nobody reads. To close
// a socket with bytes unread resets the connection, which throws away what has not yet been sent.
func (c *dataConn) Close() error {
	if c.secure == nil || !c.uploading {
		return c.Conn.Close()
	}
	defer c.socket.Close()
	if err := c.secure.CloseWrite(); err != nil {
		return err
	}
	// Whether all has arrived is for the server's reply to say.
	if c.socket.closeWrite() == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
	return nil
}

// transcript is the library's debug output, which is the only way to the text of a
// listing's closing reply. It keeps nothing at any other time, and so no password.
type transcript struct {
	recording bool
	dialogue  bytes.Buffer
	// lines counts those of the listing itself.
	lines int
	// dataIsNext means that the next write repeats the listing, and is no part of the dialogue.
	dataIsNext bool
}

func (t *transcript) expectData(data []byte) {
	if t.recording && len(data) > 0 {
		t.dataIsNext = true
		t.lines += bytes.Count(data, []byte("\n"))
	}
}

func (t *transcript) Write(p []byte) (int, error) {
	if t.recording && !t.dataIsNext {
		t.dialogue.Write(p)
	}
	t.dataIsNext = false
	return len(p), nil
}

// record returns what was said while a listing was made, and the number of its lines.
func (t *transcript) record(list func()) (dialogue string, lines int) {
	*t = transcript{recording: true}
	list()
	t.recording = false
	return t.dialogue.String(), t.lines
}
