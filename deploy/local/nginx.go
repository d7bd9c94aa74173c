package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
)

// NginxUser is the one whom a local nginx lets in.
const NginxUser = "weir"

// Nginx is an HTTPS server that logs the body of each request which it has taken.
type Nginx struct {
	*Process
	Address, Password string
	// BodiesFile has a line for each request.
	BodiesFile string
}

// StartNginx starts an nginx, with a random password, in a new folder of dir.
func StartNginx(dir string, certificate *Certificate) (*Nginx, error) {
	program, err := findDaemon("nginx", "nginx-light")
	if err != nil {
		return nil, err
	}
	dir, address, err := makePlace(dir, "nginx")
	if err != nil {
		return nil, err
	}
	n := &Nginx{Address: address, Password: rand.Text(), BodiesFile: filepath.Join(dir, "bodies")}
	sink, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	// It reads a body only to pass it on, so it passes each to itself.
	config := fmt.Sprintf(`daemon off; master_process off; pid pid; error_log stderr notice; events {}
http {
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  access_log off; client_body_buffer_size 1m; log_format bodies escape=none $request_body;
  server {
    listen %s ssl; ssl_certificate %q; ssl_certificate_key %q;
    location / { auth_basic weir; auth_basic_user_file users; access_log bodies bodies if=$upstream_status; proxy_pass http://%[4]s; }
  }
  server { listen %[4]s; return 204; }
}`, n.Address, certificate.CertFile, certificate.KeyFile, sink)
	if err := errors.Join(
		writeLines(filepath.Join(dir, "nginx.conf"), []string{config}),
		writeLines(filepath.Join(dir, "users"), []string{NginxUser + ":{PLAIN}" + n.Password}),
	); err != nil {
		return nil, err
	}
	n.Process = newProcess(filepath.Join(dir, "log"), "RLIMIT_NOFILE", program, "-e", "stderr", "-p", dir, "-c", "nginx.conf")
	return n, n.Start()
}
