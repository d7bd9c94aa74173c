package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is SeaweedFS, which speaks S3 over TLS, with one bucket. Close it when it is no longer needed.
type S3 struct {
	*Process
	Address, Bucket, AccessKey, SecretKey, CAFile string
	// Client is signed in.
	Client *minio.Client
	// sockets are those that it makes outside its folder, and never removes.
	sockets []string
}

// StartS3 starts an empty SeaweedFS, with a random secret key, in a new folder of dir.
func StartS3(dir string) (*S3, error) {
	program, err := findSeaweedFS()
	if err != nil {
		return nil, err
	}
	if dir, err = makeFolder(dir, "seaweedfs"); err != nil {
		return nil, err
	}
	certificate, err := NewCertificate(dir)
	if err != nil {
		return nil, err
	}
	s := &S3{Bucket: "usage", AccessKey: "weir", SecretKey: rand.Text(), CAFile: certificate.CAFile}
	args := []string{
		program, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=400ms", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=filer.sock", "-s3", "-s3.localSocket=s3.sock", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-s3.cert.file=" + certificate.CertFile, "-s3.key.file=" + certificate.KeyFile,
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		address, err := FreeAddress()
		grpc, grpcErr := FreeAddress()
		if err := errors.Join(err, grpcErr); err != nil {
			return nil, err
		}
		args = append(args, "-"+part+".port="+portOf(address), "-"+part+".port.grpc="+portOf(grpc))
		s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, portOf(grpc)))
		s.Address = address // the last is that of S3
	}
	s.Process = newProcess(filepath.Join(dir, "log"), "Start Seaweed S3 API Server", args...)
	s.dir = dir
	const identities = `{"identities": [{"name": "weir", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`
	if err := writeLines(filepath.Join(dir, "s3.json"), []string{fmt.Sprintf(identities, s.AccessKey, s.SecretKey)}); err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		return nil, err
	}
	if err := s.makeBucket(certificate); err != nil {
		return nil, errors.Join(fmt.Errorf("make a bucket: %w\n%s", err, s.LogTail(20)), s.Close())
	}
	return s, nil
}

// Close ends the server for good, and removes what it has outside the given folder.
func (s *S3) Close() (err error) {
	s.Kill()
	for _, socket := range s.sockets {
		err = errors.Join(err, os.RemoveAll(socket))
	}
	return err
}

// makeBucket also stores an object, since the first must wait for a volume.
func (s *S3) makeBucket(certificate *Certificate) error {
	config, err := certificate.ClientConfig()
	if err != nil {
		return err
	}
	s.Client, err = minio.New(s.Address, &minio.Options{
		Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: "us-east-1", Secure: true, Transport: &http.Transport{TLSClientConfig: config},
	})
	ctx, cancel := context.WithTimeout(context.Background(), hangTimeout)
	defer cancel()
	if err == nil {
		err = s.Client.MakeBucket(ctx, s.Bucket, minio.MakeBucketOptions{})
	}
	if err == nil {
		_, err = s.Client.PutObject(ctx, s.Bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{})
	}
	return err
}

func findSeaweedFS() (string, error) {
	if program, err := exec.LookPath("weed"); err == nil {
		return program, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	program, err := exec.LookPath(filepath.Join(root, ".tools", "seaweedfs", "bin", "weed"))
	if err != nil {
		return "", errors.New("SeaweedFS is missing; put its program weed on the PATH, or run: micromamba create -p ./.tools/seaweedfs -c conda-forge seaweedfs")
	}
	return program, nil
}
