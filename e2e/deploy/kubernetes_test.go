package deploy_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
)

// The parts of the manifests that say something of weir.
type (
	metadata struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	configMap struct {
		Metadata metadata
		Data     map[string]string
	}
	deployment struct {
		Metadata metadata
		Spec     struct {
			Template struct {
				Metadata metadata
				Spec     struct {
					TerminationGracePeriodSeconds int
					Containers                    [1]container
				}
			}
		}
	}
	container struct {
		Command []string
		EnvFrom [1]struct{ ConfigMapRef struct{ Name string } }
		Env     []struct{ Name, Value string }
		Ports   [1]struct {
			Name          string
			ContainerPort int
		}
		LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path, Port string } }
	}
	kubernetesService struct {
		Metadata metadata
		Spec     struct {
			Selector map[string]string
			Ports    [1]struct {
				Port       int
				TargetPort string
			}
		}
	}
	scaledObject struct {
		Metadata metadata
		Spec     struct {
			ScaleTargetRef struct{ Name string }
			Triggers       []struct {
				Type     string
				Metadata map[string]string
			}
		}
	}
)

func (d deployment) container() container { return d.Spec.Template.Spec.Containers[0] }
func (d deployment) service() string      { return d.container().Command[2] }

// environment has an empty value for what comes from the Secret.
func (d deployment) environment(t *testing.T) map[string]string {
	variables := map[string]string{}
	for _, config := range manifests[configMap](t, "ConfigMap") {
		if config.Metadata.Name == d.container().EnvFrom[0].ConfigMapRef.Name {
			maps.Copy(variables, config.Data)
		}
	}
	for _, variable := range d.container().Env {
		variables[variable.Name] = variable.Value
	}
	return variables
}

// declared returns the nodes of one type in a package, whose names for them are not exported.
func declared[T ast.Node](dir string) (all []T) {
	for _, file := range must(filepath.Glob(filepath.Join("../..", dir, "*.go"))) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution))) {
			if wanted, is := node.(T); is {
				all = append(all, wanted)
			}
		}
	}
	return all
}

// serviceVariables returns the defaults of the variables that a service of a cluster reads.
func serviceVariables() map[string]string {
	types, defaults := map[string]ast.Expr{}, map[string]string{}
	for _, spec := range declared[*ast.TypeSpec]("internal/app") {
		types[spec.Name.Name] = spec.Type
	}
	var gather func(prefix string, of ast.Expr)
	gather = func(prefix string, of ast.Expr) {
		switch of := of.(type) {
		case *ast.Ident:
			gather(prefix, types[of.Name])
		case *ast.StructType:
			for _, field := range of.Fields.List {
				var tag reflect.StructTag
				if field.Tag != nil {
					tag = reflect.StructTag(must(strconv.Unquote(field.Tag.Value)))
				}
				if text, isVariable := tag.Lookup("env"); isVariable {
					name, _, _ := strings.Cut(text, ",")
					defaults[prefix+name] = tag.Get("envDefault")
				}
				gather(prefix+tag.Get("envPrefix"), field.Type)
			}
		}
	}
	for _, name := range []string{"commonSettings", "serviceSettings", "clusterSettings"} {
		gather("", types[name])
	}
	return defaults
}

func TestDeploymentsSetOnlyWhatWeirReads(t *testing.T) {
	var services []string
	known := serviceVariables()
	for _, d := range manifests[deployment](t, "Deployment") {
		services = append(services, d.service())
		variables := d.environment(t)
		c := d.container()
		pod := d.Spec.Template
		for name, value := range variables {
			if _, isRead := known[name]; !isRead {
				t.Errorf("%s: weir reads no variable %s", d.Metadata.Name, name)
			} else if value != "" && (strings.HasSuffix(name, "_PASSWORD") || name == "WEIR_TOKEN") {
				t.Errorf("%s: %s belongs in the Secret", d.Metadata.Name, name)
			}
		}
		port := c.Ports[0]
		if variables["WEIR_LISTEN"] != fmt.Sprint("0.0.0.0:", port.ContainerPort) || pod.Metadata.Annotations["prometheus.io/port"] != fmt.Sprint(port.ContainerPort) ||
			c.LivenessProbe.HTTPGet.Port != port.Name || c.ReadinessProbe.HTTPGet.Port != port.Name {
			t.Errorf("%s: its port, its probes and its scraping do not all go to %s", d.Metadata.Name, variables["WEIR_LISTEN"])
		}
		if pod.Spec.TerminationGracePeriodSeconds < 30 {
			t.Errorf("%s would be killed while it drains", d.Metadata.Name)
		}
	}
	slices.Sort(services)
	if !slices.Equal(services, slices.Sorted(slices.Values(local.Services))) {
		t.Errorf("there are deployments of %s, and not of %s", services, local.Services)
	}
}

// A probe that restarted a service because a server is down would only add to the downtime.
func TestAServiceWithoutItsServersIsLiveAndNotReady(t *testing.T) {
	t.Parallel()
	away := must(net.Listen("tcp", "127.0.0.1:0"))
	defer away.Close()
	go func() {
		for connection, err := away.Accept(); err == nil; connection, err = away.Accept() {
			connection.Close()
		}
	}()
	for _, d := range manifests[deployment](t, "Deployment") {
		t.Run(d.service(), func(t *testing.T) {
			variables := d.environment(t)
			c := d.container()
			address := away.Addr().String()
			for name, value := range map[string]string{"WEIR_KAFKA_BROKERS": address, "WEIR_REDIS_ADDRESSES": address, "WEIR_POSTGRES_URL": "postgres://weir@" + address} {
				if variables[name] == "" {
					t.Errorf("%s is not set", name)
				}
				variables[name] = value
			}
			var env []string
			for name, value := range variables {
				env = append(env, name+"="+value)
			}
			url := serve(t, env, c.Command...)
			await(t, url+c.LivenessProbe.HTTPGet.Path, isOK)
			await(t, url+d.Spec.Template.Metadata.Annotations["prometheus.io/path"], func(_ int, body string) bool { return strings.HasPrefix(body, "# HELP") })
			// Any other path answers 503 too, but as JSON.
			await(t, url+c.ReadinessProbe.HTTPGet.Path, func(status int, body string) bool {
				return status == http.StatusServiceUnavailable && strings.Contains(body, address) && !strings.HasPrefix(body, "{")
			})
		})
	}
}

func TestEachServiceScalesOnTheTopicThatItReads(t *testing.T) {
	constants := map[string]string{}
	for _, spec := range declared[*ast.ValueSpec]("internal/bus/kafka") {
		for i, value := range spec.Values {
			if literal, is := value.(*ast.BasicLit); is {
				constants[spec.Names[i].Name] = strings.Trim(literal.Value, `"`)
			}
		}
	}
	reads := map[string]string{"processor": constants["batchesTopic"], "ecs": constants["ecsTopic"], "events": constants["eventsTopic"]}
	for _, d := range manifests[deployment](t, "Deployment") {
		variables, lags := serviceVariables(), 0
		maps.Copy(variables, d.environment(t))
		topic := variables["WEIR_PREFIX"] + "." + reads[d.service()] // and the group has the topic's name
		for _, scaled := range manifests[scaledObject](t, "ScaledObject") {
			for _, trigger := range scaled.Spec.Triggers {
				if scaled.Spec.ScaleTargetRef.Name != d.Metadata.Name || trigger.Type != "kafka" {
					continue
				}
				lags++
				if m := trigger.Metadata; m["topic"] != topic || m["consumerGroup"] != topic || m["bootstrapServersFromEnv"] != "WEIR_KAFKA_BROKERS" {
					t.Errorf("%s reads %s at WEIR_KAFKA_BROKERS, but scales on %v", d.Metadata.Name, topic, m)
				}
			}
		}
		if (lags > 0) != (reads[d.service()] != "") {
			t.Errorf("%s has %d triggers on lag", d.Metadata.Name, lags)
		}
	}
}

func TestTheServiceAndTheScalerReachControl(t *testing.T) {
	all, front := manifests[deployment](t, "Deployment"), manifests[kubernetesService](t, "Service")[0]
	control, port := all[slices.IndexFunc(all, func(d deployment) bool { return d.service() == "control" })], front.Spec.Ports[0]
	pod := control.Spec.Template.Metadata
	if !maps.Equal(front.Spec.Selector, pod.Labels) || port.TargetPort != control.container().Ports[0].Name {
		t.Errorf("the Service does not lead to control: %+v", front.Spec)
	}
	url := fmt.Sprintf("http://%s.%s.svc:%d%s", front.Metadata.Name, front.Metadata.Namespace, port.Port, pod.Annotations["prometheus.io/path"])
	for _, scaled := range manifests[scaledObject](t, "ScaledObject") {
		for _, trigger := range scaled.Spec.Triggers {
			if trigger.Type == "metrics-api" && trigger.Metadata["url"] != url {
				t.Errorf("%s asks %s, and not %s", scaled.Metadata.Name, trigger.Metadata["url"], url)
			}
		}
	}
}
