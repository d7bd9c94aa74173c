package local

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

// composeService is what docker-compose.yml says of one service.
type composeService struct {
	Entrypoint  []string          `yaml:"entrypoint"`
	Command     []string          `yaml:"command"`
	Environment map[string]string `yaml:"environment"`
	Volumes     []string          `yaml:"volumes"`
}

// readCompose returns the services of the docker-compose.yml in root, by name.
func readCompose(root string) (map[string]composeService, error) {
	content, err := os.ReadFile(filepath.Join(root, "docker-compose.yml"))
	if err != nil {
		return nil, err
	}
	var file struct {
		Services map[string]composeService `yaml:"services"`
	}
	// The decoder takes a key that overrides a merged one for a duplicate.
	if err := yaml.UnmarshalWithOptions(content, &file, yaml.AllowDuplicateMapKey()); err != nil {
		return nil, fmt.Errorf("docker-compose.yml: %w", err)
	}
	return file.Services, nil
}

// hostAndPort finds an address by name, which only Docker's network could resolve.
var hostAndPort = regexp.MustCompile(`(^|//|@|,)[a-z][a-z.-]*:\d+`)

// process turns a service of the file into a process that listens on address.
func (s *Stack) process(name, address string) (*Process, error) {
	service := s.compose[name]
	if len(service.Command) == 0 {
		return nil, fmt.Errorf("docker-compose.yml has no command for %q", name)
	}
	dir, err := makeFolder(s.dir, name)
	if err != nil {
		return nil, err
	}
	p := newProcess(filepath.Join(dir, "log"), "")
	p.dir = dir
	p.env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir, "WEIR_PREFIX=" + s.Prefix}
	for _, arg := range service.Command {
		p.args = append(p.args, s.localPath(service, arg))
	}
	if p.args[0] == "weir" {
		p.args[0] = s.options.Weir
	}
	addresses := strings.NewReplacer(slices.Concat(s.addresses, []string{"0.0.0.0:8080", address})...)
	for variable, value := range service.Environment {
		if strings.HasPrefix(variable, "OTEL_") && s.options.Traces == "" {
			continue
		}
		value = addresses.Replace(os.Expand(value, s.lookUp))
		if hostAndPort.MatchString(value) {
			return nil, fmt.Errorf("docker-compose.yml: %s of %s is %s, for which there is no local server", variable, name, value)
		}
		p.env = append(p.env, variable+"="+s.localPath(service, value))
	}
	p.env = append(p.env, s.options.Env...)
	return p, nil
}

// lookUp returns the value of NAME:-DEFAULT in the file.
func (s *Stack) lookUp(reference string) string {
	name, fallback, _ := strings.Cut(reference, ":-")
	return cmp.Or(s.variables[name], fallback)
}

// StartKeyStore does as --env-file deploy/keys.env does: it starts the service keys, and points
// the services that are added from now on to it.
func (s *Stack) StartKeyStore() (*Kvrocks, error) {
	content, err := os.ReadFile(filepath.Join(s.root, "deploy", "keys.env"))
	if err != nil {
		return nil, err
	}
	s.variables = map[string]string{}
	for line := range strings.Lines(string(content)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		s.variables[name] = value
	}
	dir, address, err := makePlace(s.dir, "keys")
	if err != nil {
		return nil, err
	}
	s.addresses = append(s.addresses, "keys:6666", address)
	service := s.compose["keys"]
	listen := strings.NewReplacer("0.0.0.0", "127.0.0.1", "6666", portOf(address))
	var args []string
	for _, arg := range service.Entrypoint[1:] {
		args = append(args, s.localPath(service, listen.Replace(arg)))
	}
	return startKvrocks(dir, address, args...)
}

// localPath rewrites a PATH or a NAME=PATH that lies in one of the service's own volumes.
func (s *Stack) localPath(service composeService, text string) string {
	start := strings.Index(text, "=") + 1
	for _, volume := range service.Volumes {
		source, target, _ := strings.Cut(strings.TrimSuffix(volume, ":ro"), ":")
		if path := text[start:]; strings.HasPrefix(path+"/", target+"/") {
			return text[:start] + s.volume(source) + path[len(target):]
		}
	}
	return text
}

// volume returns the folder that stands in for a volume. Only what is read is the checkout's.
func (s *Stack) volume(source string) string {
	if strings.HasPrefix(source, "./") && source != "./data" {
		return filepath.Join(s.root, source)
	}
	return filepath.Join(s.dir, source)
}
