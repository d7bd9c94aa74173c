package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

func describeInstance(i status.Instance) client.Instance {
	return client.Instance{Service: i.Service, Name: i.Name, Started: i.Started}
}

func (s *Service) system(ctx context.Context) (client.System, error) {
	own := s.Cache.System
	shown := client.System{Name: own.Name, Properties: map[string]string{}, Connections: map[string]string{}, Contexts: []string{}, Instances: []client.Instance{}}
	for _, property := range own.Properties {
		shown.Properties[property.Key] = property.Value
	}
	for _, profile := range own.Connections {
		address := connect.AddressOf(agent.Connection{URL: profile.Value.URL})
		shown.Connections[profile.Key] = address.Scheme + "://" + address.Host
	}
	for _, context := range own.Contexts {
		shown.Contexts = append(shown.Contexts, context.Key)
	}
	live, err := status.Live(ctx, s.Status)
	for _, instance := range live {
		shown.Instances = append(shown.Instances, describeInstance(instance))
	}
	return shown, err
}

func (s *Service) testConnection(ctx context.Context, name string, how client.ConnectionTest) ([]client.TestResult, error) {
	view, err := s.Cache.System.In(how.Context)
	if err != nil {
		return nil, missing("%v", err)
	}
	connection, err := view.Connection(name)
	if err != nil {
		return nil, missing("%v", err)
	}
	notifies := slices.ContainsFunc(s.Cache.System.Notify, func(r config.Entry[system.Rule]) bool { return r.Value.Via == connection.Name })
	usual := "processor"
	if notifies {
		usual = "events"
	}
	how.Service = cmp.Or(how.Service, usual)
	live, err := status.Live(ctx, s.Status)
	live = status.Able(live, how.Service, nil)
	if err == nil && len(live) == 0 {
		err = conflict("no service is running as %s; choose another with --service", how.Service)
	}
	if err != nil {
		return nil, err
	}
	faults, err := status.Probe(ctx, s.Status, live, connection.Name)
	results := make([]client.TestResult, len(faults))
	for i, fault := range faults {
		results[i] = client.TestResult{Instance: describeInstance(live[i]), Fault: fault}
	}
	return results, err
}
