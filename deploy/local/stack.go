package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Services names weir's services, as docker-compose.yml does.
var Services = []string{"control", "collector", "processor", "ecs", "events"}

// StackOptions says what a stack runs with.
type StackOptions struct {
	// Weir is the path of the program.
	Weir string
	// Traces is the host:port of an OTLP receiver that stands in for Jaeger. If there
	// is none, the services are not told of one.
	Traces string
	// Env holds further NAME=VALUE settings for every process.
	Env []string
}

// Stack is weir's part of docker-compose.yml. Each process gets the command and the
// variables that the file gives it, with local addresses and folders in place of the
// containers'. A database and a WEIR_PREFIX of its own keep it apart from other stacks.
type Stack struct {
	// Prefix starts the names of its topics, consumer groups and Redis keys.
	Prefix string
	// Server is the URL of the first control service, and TokenFile holds its token.
	Server, TokenFile string
	// DataDir stands in for the ./data of docker-compose.yml.
	DataDir string

	options   StackOptions
	root, dir string
	compose   map[string]composeService
	// variables holds those that the file refers to.
	variables map[string]string
	// addresses holds each address of the file, followed by the local one.
	addresses []string
	control   string
	started   []*Service
}

// NewStack prepares a stack in a new folder of dir, and starts no service.
func NewStack(ctx context.Context, dir string, servers Servers, options StackOptions) (s *Stack, err error) {
	s = &Stack{Prefix: "weir-" + strings.ToLower(rand.Text()[:8])}
	if options.Weir, err = filepath.Abs(options.Weir); err != nil {
		return nil, err
	}
	if s.root, err = Root(); err != nil {
		return nil, err
	}
	if s.compose, err = readCompose(s.root); err != nil {
		return nil, err
	}
	if s.dir, s.control, err = makePlace(dir, "stack"); err != nil {
		return nil, err
	}
	databaseURL, err := servers.Postgres.NewDatabase(ctx)
	if err != nil {
		return nil, err
	}
	database, err := url.Parse(databaseURL)
	if err != nil {
		return nil, err
	}
	s.addresses = []string{
		"kafka:9092", servers.Kafka.Address, "redis:6379", servers.Redis.Address,
		"postgres:5432/weir", database.Host + database.Path, "jaeger:4318", options.Traces, "control:8080", s.control,
	}
	s.options, s.Server = options, "http://"+s.control
	s.DataDir, s.TokenFile = s.volume("./data"), filepath.Join(s.volume("secrets"), "token")
	return s, s.setUp(servers)
}

// setUp runs the setup service. The servers are there before it, so it finds their passwords made.
func (s *Stack) setUp(servers Servers) error {
	secrets := s.volume("secrets")
	err := errors.Join(os.Mkdir(s.DataDir, 0o755), os.Mkdir(secrets, 0o700),
		os.WriteFile(filepath.Join(secrets, "redis-password"), []byte(servers.Redis.Password()), 0o600),
		os.WriteFile(filepath.Join(secrets, "postgres-password"), []byte(servers.Postgres.Password), 0o600))
	if err != nil {
		return err
	}
	_, err = s.runOnce("setup")
	return err
}

// Up starts as many of each service as scale says, or else one, and waits until they are ready.
func (s *Stack) Up(ctx context.Context, scale map[string]int) error {
	for name := range scale {
		if !slices.Contains(Services, name) {
			return fmt.Errorf("there is no service %q, only %s", name, strings.Join(Services, ", "))
		}
	}
	for _, name := range Services {
		count, scaled := scale[name]
		if !scaled {
			count = 1
		}
		for range count {
			if _, err := s.Add(name); err != nil {
				return err
			}
		}
	}
	return s.AwaitReady(ctx)
}

// Add starts one more of a service, with further NAME=VALUE settings, and does not wait for it.
func (s *Stack) Add(name string, env ...string) (_ *Service, err error) {
	address := s.control
	if name != "control" || slices.ContainsFunc(s.Replicas(name), (*Service).Running) {
		if address, err = FreeAddress(); err != nil {
			return nil, err
		}
	}
	p, err := s.process(name, address)
	if err != nil {
		return nil, err
	}
	p.env = append(p.env, env...)
	service := &Service{Process: p, Name: name, URL: "http://" + address}
	s.started = append(s.started, service)
	return service, service.Start()
}

// Replicas returns all that were ever added of the named services, oldest first.
func (s *Stack) Replicas(names ...string) []*Service {
	return slices.DeleteFunc(slices.Clone(s.started), func(service *Service) bool { return !slices.Contains(names, service.Name) })
}

// AwaitReady waits until every service that was added is ready.
func (s *Stack) AwaitReady(ctx context.Context) error {
	for _, service := range s.started {
		if err := service.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// StartExample deploys and starts the example, and returns what weir says to that.
func (s *Stack) StartExample() (string, error) {
	if _, err := s.runOnce("deploy-example"); err != nil {
		return "", err
	}
	return s.runOnce("start-example")
}

// Command returns a weir command that talks to this stack.
func (s *Stack) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.options.Weir, args...)
	cmd.Env = append([]string{"WEIR_SERVER=" + s.Server, "WEIR_TOKEN_FILE=" + s.TokenFile}, s.options.Env...)
	return cmd
}

// Stop drains all running services at once, and returns an error unless each ends well.
func (s *Stack) Stop() (err error) {
	running := slices.DeleteFunc(slices.Clone(s.started), func(service *Service) bool { return !service.Running() })
	for _, service := range running {
		service.Signal(syscall.SIGTERM)
	}
	for _, service := range running {
		err = errors.Join(err, service.Wait())
	}
	return err
}

// Kill ends every service at once.
func (s *Stack) Kill() {
	for _, service := range s.started {
		service.Signal(syscall.SIGKILL)
	}
	for _, service := range s.started {
		service.Kill()
	}
}

// Offline runs a weir command in place of the control service, as docker compose run does.
func (s *Stack) Offline(args ...string) (string, error) { return s.runOnce("control", args...) }

func (s *Stack) runOnce(name string, args ...string) (string, error) {
	p, err := s.process(name, "")
	if err != nil {
		return "", err
	}
	if len(args) > 0 {
		p.args = append(p.args[:1], args...)
	}
	err = p.run()
	return p.Log(), err
}

// Servers is the infrastructure of a cluster. Any number of stacks can share it.
type Servers struct {
	Kafka    *Kafka
	Redis    *Redis
	Postgres *Postgres
}

// StartServers starts one of each in dir.
func StartServers(dir string, kafka KafkaOptions) (Servers, error) {
	var s Servers
	var kafkaErr, redisErr, postgresErr error
	var starting sync.WaitGroup
	starting.Go(func() { s.Kafka, kafkaErr = StartKafka(dir, kafka) })
	starting.Go(func() { s.Redis, redisErr = StartRedis(dir, RedisOptions{Password: rand.Text()}) })
	starting.Go(func() { s.Postgres, postgresErr = StartPostgres(dir) })
	starting.Wait()
	if err := errors.Join(kafkaErr, redisErr, postgresErr); err != nil {
		return Servers{}, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close ends the servers for good.
func (s Servers) Close() error {
	if s.Kafka != nil {
		s.Kafka.Kill()
	}
	if s.Redis != nil {
		s.Redis.Kill()
	}
	if s.Postgres != nil {
		return s.Postgres.Close()
	}
	return nil
}
