//go:build cluster

package connectors

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/weir/weir/deploy/local"
)

func sharedFileServer(start func(dir string) (*local.FileServer, error)) func() (*local.FileServer, error) {
	return sync.OnceValues(func() (*local.FileServer, error) {
		server, err := start(serversDir)
		if err == nil {
			atExit <- func() { _ = server.Close() }
		}
		return server, err
	})
}

var (
	sharedSFTP, sharedFTP, sharedFTPS = sharedFileServer(local.StartSFTP), sharedFileServer(local.StartFTP), sharedFileServer(local.StartFTPS)

	sharedS3 = sync.OnceValues(func() (*local.S3, error) {
		server, err := local.StartS3(serversDir)
		if err == nil {
			atExit <- func() { _ = server.Close() }
		}
		return server, err
	})
)

// share is a test's own folder on a server. It reaches that without weir's drivers.
type share struct {
	dir, address string
	// place is the start of the URL of any file in dir.
	place           string
	profile, secret string
	// url is the one in profile, and dirURL one that leads straight to dir.
	url, dirURL string

	put func(name, content string)
	// files returns the content of each file in a folder of dir, by name.
	files  func(folder string) map[string]string
	remove func(name string)
	// swap gives a folder of dir another name, and leaves an empty one in its place.
	swap func(folder, to string)
}

var protocols = map[string]func(*site) share{
	"SFTP": func(s *site) share { return s.onFileServer("sftp", sharedSFTP) },
	"FTP":  func(s *site) share { return s.onFileServer("ftp", sharedFTP) },
	"FTPS": func(s *site) share { return s.onFileServer("ftps", sharedFTPS) },
	"S3":   (*site).onS3,
}

func forEachProtocol(t *testing.T, test func(t *testing.T, open func(*site) share)) {
	t.Parallel()
	for name, open := range protocols {
		t.Run(name, func(t *testing.T) { test(t, open) })
	}
}

func (s *site) onFileServer(scheme string, shared func() (*local.FileServer, error)) share {
	server, err := shared()
	s.must(err)
	dir := rand.Text()
	in := func(name string) string { return filepath.Join(server.Home, dir, name) }
	for _, folder := range []string{"", "in"} {
		s.must(os.Mkdir(in(folder), 0o777))
		s.must(os.Chmod(in(folder), 0o777))
	}
	url, trust := scheme+"://"+server.Address, ""
	if server.HostKey != "" {
		trust = fmt.Sprintf(", host_key: %q", server.HostKey)
	} else if server.CAFile != "" {
		trust = fmt.Sprintf(", ca: %q", server.CAFile)
	}
	dirURL := url + in("")
	if scheme == "ftp" { // only those servers shut their user in
		dirURL = url + "/" + dir
	}
	s.secret = server.Secret
	return share{
		dir: dir, address: server.Address, place: url + "/" + dir, secret: server.Secret, url: url, dirURL: dirURL,
		profile: fmt.Sprintf("{url: %q, user: %s, secret: {env: SECRET}%s}", url, server.User, trust),
		put: func(name, content string) {
			s.must(os.MkdirAll(filepath.Dir(in(name)), 0o777))
			for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
				s.must(os.Chmod(in(folder), 0o777))
			}
			s.must(os.WriteFile(in(name), []byte(content), 0o666))
			s.must(os.Chmod(in(name), 0o666))
		},
		files: func(folder string) map[string]string {
			paths, err := filepath.Glob(in(folder + "/*"))
			s.must(err)
			files := map[string]string{}
			for _, path := range paths {
				content, err := os.ReadFile(path)
				s.must(err)
				files[filepath.Base(path)] = string(content)
			}
			return files
		},
		remove: func(name string) { s.must(os.Remove(in(name))) },
		swap: func(folder, to string) {
			s.must(os.Rename(in(folder), in(to)))
			s.must(os.Mkdir(in(folder), 0o777))
			s.must(os.Chmod(in(folder), 0o777))
		},
	}
}

func (s *site) onS3() share {
	server, err := sharedS3()
	s.must(err)
	dir, url := rand.Text(), "s3://"+server.Address+"/"+server.Bucket
	s.secret = server.SecretKey
	r := share{
		dir: dir, address: server.Address, place: url + "/" + dir, secret: server.SecretKey, url: url, dirURL: url + "/" + dir,
		profile: fmt.Sprintf("{url: %q, user: %s, secret: {env: SECRET}, ca: %q}", url, server.AccessKey, server.CAFile),
		put: func(name, content string) {
			_, err := server.Client.PutObject(s.Context(), server.Bucket, dir+"/"+name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
			s.must(err)
		},
		files: func(folder string) map[string]string {
			files := map[string]string{}
			for listed := range server.Client.ListObjectsIter(s.Context(), server.Bucket, minio.ListObjectsOptions{Prefix: dir + "/" + folder + "/"}) {
				s.must(listed.Err)
				object, err := server.Client.GetObject(s.Context(), server.Bucket, listed.Key, minio.GetObjectOptions{})
				s.must(err)
				content, err := io.ReadAll(object)
				s.must(errors.Join(err, object.Close()))
				files[path.Base(listed.Key)] = string(content)
			}
			return files
		},
		remove: func(name string) {
			s.must(server.Client.RemoveObject(s.Context(), server.Bucket, dir+"/"+name, minio.RemoveObjectOptions{}))
		},
	}
	r.swap = func(folder, to string) {
		for name, content := range r.files(folder) {
			r.put(to+"/"+name, content)
			r.remove(folder + "/" + name)
		}
	}
	return r
}
