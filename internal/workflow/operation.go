package workflow

import (
	"regexp"
	"strconv"

	"github.com/weir/weir/internal/settings"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// Operation is how the services run a workflow.
type Operation struct {
	QueueLimit int          `yaml:"queue_limit" default:"64" doc:"The most batches that its collectors may have under way."`
	Hosts      []string     `yaml:"hosts" doc:"The execution names of the only collectors and processors that may work for it."`
	Alerts     store.Alerts `yaml:"alerts"`
}

// HostName matches an execution name, which becomes a part of a topic's.
var HostName = regexp.MustCompile(`^[\w.-]{1,100}$`)

func (l *loader) loadOperation(root *settings.Value, sections map[string]*settings.Value) {
	given, o := &settings.Value{Kind: settings.Mapping}, &l.workflow.Operation
	for _, name := range []string{"queue_limit", "hosts", "alerts"} {
		if v := sections[name]; v != nil {
			given.Keys, given.Items = append(given.Keys, &settings.Value{Kind: settings.Scalar, Text: name}), append(given.Items, v)
		}
	}
	l.Fill("", root, &settings.Value{Kind: settings.Empty}, &o.Alerts)
	places := l.Fill("", root, given, o)
	if o.QueueLimit < 1 {
		l.place("", root, places, agent.Mistake{Setting: "queue_limit", Message: "queue_limit is a number of batches, 1 or more"})
	}
	for i, host := range o.Hosts {
		if !HostName.MatchString(host) {
			l.place("", root, places, agent.Mistake{Setting: "hosts." + strconv.Itoa(i), Message: "a host's name has letters, digits, dots, - and _"})
		}
	}
}
