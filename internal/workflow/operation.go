package workflow

import (
	"regexp"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// Operation is how the services run a workflow.
type Operation struct {
	plan.Pace `yaml:",inline"`
	Hosts     []string     `yaml:"hosts" doc:"The execution names of the only collectors and processors that may work for it."`
	Alerts    store.Alerts `yaml:"alerts"`
	Trace     string       `yaml:"trace" doc:"The field of the decoded records by which weir trace finds them, unless their format is to say; or none."`
	Amounts   []string     `yaml:"amounts" doc:"The fields of the delivered records that a reversal negates, and that the audit adds up."`
	Personal  []string     `yaml:"personal" doc:"The names of the fields that viewers may not see, beside those that a format marks."`
	Usage     plan.Usage   `yaml:"usage"`
}

var operationSections = []string{"queue_limit", "queue_step", "tasks", "standalone", "hosts", "alerts", "trace", "amounts", "personal", "usage"}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// IsHostName reports whether a text may be an execution name, which becomes a part of a topic's.
func IsHostName(text string) bool { return len(text) <= 100 && hostName.MatchString(text) }

func (l *loader) loadOperation(root *config.Value, sections map[string]*config.Value) {
	given, o := &config.Value{Kind: config.Mapping}, &l.workflow.Operation
	for _, name := range operationSections {
		if v := sections[name]; v != nil {
			given.Keys = append(given.Keys, &config.Value{Kind: config.Scalar, Text: name})
			given.Items = append(given.Items, v)
		}
	}
	l.Fill("", root, &config.Value{Kind: config.Empty}, &o.Alerts)
	places := l.Fill("", root, given, o)
	for name, value := range map[string]int{"queue_limit": o.QueueLimit, "queue_step": o.QueueStep, "tasks": o.Tasks} {
		if value < 1 && sections[name] != nil {
			l.place("", root, places, agent.Mistake{Setting: name, Message: name + " is a number, 1 or more"})
		}
	}
	for i, host := range o.Hosts {
		if !IsHostName(host) {
			l.place("", root, places, agent.Mistake{Setting: "hosts." + strconv.Itoa(i), Message: "a host's name has letters, digits, dots, - and _"})
		}
	}
}

// checkKind comes after the agents, which decide whether the workflow is realtime.
func (l *loader) checkKind(sections map[string]*config.Value) {
	plan, o := l.workflow.Plan, l.workflow.Operation
	for name, set := range map[string]bool{"queue_step": o.QueueStep > 0, "tasks": o.Tasks > 0, "standalone": o.Standalone} {
		if set && plan != nil && !plan.Realtime() {
			l.Errorf(sections[name], "%s is only for a realtime workflow, with a collector such as http, radius or kafka", name)
		}
	}
	if v := sections["on_cancel"]; v != nil && plan != nil && plan.Realtime() {
		l.Errorf(v, "on_cancel is only for a batch workflow")
	}
}

// checkFields comes after the agents too, whose records have the fields.
func (l *loader) checkFields(sections map[string]*config.Value) {
	if plan := l.workflow.Plan; plan != nil {
		for name, err := range map[string]error{"trace": plan.CheckTrace(), "amounts": plan.CheckAmounts(), "usage": plan.CheckUsage()} {
			if err != nil {
				l.Errorf(sections[name], "%s: %v", name, err)
			}
		}
		if len(l.Report) > 0 || sections["personal"] == nil { // a mistake may hide a type
			return
		}
		if err := l.workflow.checkPersonal(); err != nil {
			l.Errorf(sections["personal"], "personal: %v", err)
		}
	}
}
