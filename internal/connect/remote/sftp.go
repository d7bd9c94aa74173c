package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/weir/weir/pkg/agent"
)

type sftpDriver struct{ client *sftp.Client }

func signInSFTP(_ context.Context, c agent.Connection, secret string, w *wire) (driver, error) {
	config := &ssh.ClientConfig{User: c.User}
	var err error
	if config.Auth, err = sshMethods(secret); err != nil {
		return nil, refusedSignIn(c.User, err)
	}
	if err := expectHostKey(config, c.HostKey); err != nil {
		return nil, agent.Fatal(err)
	}
	address := hostAndPort(c, "22")
	socket, err := w.dial("tcp", address)
	if err != nil {
		return nil, err
	}
	conn, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if _, disagrees := errors.AsType[*ssh.AlgorithmNegotiationError](err); disagrees {
		return nil, agent.Fatal(err)
	}
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") { // the library has no type for it
		return nil, refusedSignIn(c.User, err)
	}
	if err != nil {
		return nil, err
	}
	client, err := sftp.NewClient(ssh.NewClient(conn, channels, requests), sftp.UseConcurrentWrites(true))
	return &sftpDriver{client}, err
}

func sshMethods(secret string) ([]ssh.AuthMethod, error) {
	if strings.Contains(secret, "PRIVATE KEY") {
		key, err := ssh.ParsePrivateKey([]byte(secret))
		if err != nil {
			return nil, fmt.Errorf("the secret is not a private key that can be used: %w", err)
		}
		return []ssh.AuthMethod{ssh.PublicKeys(key)}, nil
	}
	// Many servers take a password only as the answer to a prompt.
	answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
		return slices.Repeat([]string{secret}, len(questions)), nil
	}
	return []ssh.AuthMethod{ssh.Password(secret), ssh.KeyboardInteractive(answer)}, nil
}

// expectHostKey lets the handshake go on even with no key, so that the refusal can show the server's.
func expectHostKey(config *ssh.ClientConfig, text string) error {
	var expected []byte
	if text != "" {
		// The host at the start of a line of known_hosts passes for an option.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
		if err != nil {
			return errors.New(`host_key is not a public key such as "ssh-ed25519 AAAA…"; leave it out to be shown the server's`)
		}
		// A server has a key of each type, and must be asked for this one first.
		first := []string{key.Type()}
		if key.Type() == ssh.KeyAlgoRSA {
			first = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
		}
		expected = key.Marshal()
		config.HostKeyAlgorithms = append(first, ssh.SupportedAlgorithms().HostKeys...)
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, offered ssh.PublicKey) error {
		if bytes.Equal(offered.Marshal(), expected) {
			return nil
		}
		problem := "the server's key is not the profile's host_key"
		if expected == nil {
			problem = "the profile has no host_key"
		}
		return agent.Fatal(fmt.Errorf("%s; if the server's owner confirms the fingerprint %s, set host_key: %q",
			problem, ssh.FingerprintSHA256(offered), bytes.TrimSpace(ssh.MarshalAuthorizedKey(offered))))
	}
	return nil
}

func (d *sftpDriver) enter(_ context.Context, dir string) error {
	_, err := d.client.Stat(dir)
	return err
}

func (d *sftpDriver) makeDir(_ context.Context, dir string) error { return d.client.MkdirAll(dir) }

func (d *sftpDriver) list(ctx context.Context, dir string, wanted func(string) bool) (map[string]Stamp, error) {
	entries, err := d.client.ReadDirContext(ctx, dir)
	if err == nil && len(entries) == 0 {
		err = d.confirmEmpty(dir)
	}
	files := map[string]Stamp{}
	for _, entry := range entries {
		if entry.Mode().IsRegular() && wanted(entry.Name()) {
			files[entry.Name()] = sftpStamp(entry)
		}
	}
	return files, err
}

// confirmEmpty is for OpenSSH, which leaves out of a listing each name that it may not look at.
func (d *sftpDriver) confirmEmpty(dir string) error {
	if _, err := d.client.Lstat(dir + "/."); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w, since the user may not enter it; give the user that right", ErrCutListing)
	}
	return nil
}

func (d *sftpDriver) folders(ctx context.Context, dir string, wanted func(string) bool) (names []string, _ error) {
	entries, err := d.client.ReadDirContext(ctx, dir)
	for _, entry := range entries {
		if entry.IsDir() && wanted(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func sftpStamp(info fs.FileInfo) Stamp {
	return Stamp{info.Size(), strconv.FormatInt(info.ModTime().Unix(), 10)}
}

func (d *sftpDriver) stat(_ context.Context, file string) (Stamp, error) {
	info, err := d.client.Lstat(file)
	if err != nil {
		return Stamp{}, err
	}
	return sftpStamp(info), nil
}

func (d *sftpDriver) open(_ context.Context, file string, offset int64) (io.ReadCloser, error) {
	opened, err := d.client.Open(file)
	if err == nil {
		_, err = opened.Seek(offset, io.SeekStart)
	}
	return opened, err
}

func (d *sftpDriver) put(_ context.Context, file string, content io.Reader, _ int64) error {
	created, err := d.client.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	// Each write of the buffer goes out as many packets at once.
	buffer := bufio.NewWriterSize(struct{ io.Writer }{created}, 512<<10)
	if _, err = buffer.ReadFrom(content); err == nil {
		err = buffer.Flush()
	}
	if _, syncs := d.client.HasExtension("fsync@openssh.com"); syncs && err == nil {
		err = created.Sync()
	}
	return cmp.Or(err, created.Close())
}

func (d *sftpDriver) rename(ctx context.Context, from, to string) error {
	// The protocol forbids a rename over a file, but not every server keeps to that.
	if err := checkVacant(ctx, d, to); err != nil {
		return err
	}
	return d.client.Rename(from, to)
}

func (d *sftpDriver) remove(_ context.Context, file string) error { return d.client.Remove(file) }

func (*sftpDriver) isAnswer(err error) bool {
	_, answered := errors.AsType[*sftp.StatusError](err)
	return answered || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)
}

func (d *sftpDriver) close() { _ = d.client.Close() }
