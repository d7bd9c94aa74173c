package post

import (
	"errors"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the HTTP forwarder.
type Settings struct {
	Connection string             `yaml:"connection" required:"true" shorthand:"true" doc:"The receiver."`
	Body       string             `yaml:"body" default:"array" enum:"array,object,form" doc:"What a request holds: a JSON array of records, or one record as a JSON object or a form."`
	Records    int                `yaml:"records" default:"500" doc:"The most records in one array."`
	Under      string             `yaml:"under" doc:"The key of an outer object that holds the array or the object."`
	Fields     config.Map[string] `yaml:"fields" doc:"The receiver's keys, each with its field, or unix(FIELD) for a time in seconds. A dot in a key nests it."`
	Constants  config.Map[string] `yaml:"constants" doc:"Further keys, each with a text that is the same for all records."`
	ID         string             `yaml:"id" doc:"The key for the record's ID, by which the receiver knows a repeat."`
	IDHeader   string             `yaml:"id_header" doc:"The header for that ID, such as Idempotency-Key."`
	Headers    config.Map[string] `yaml:"headers" doc:"Further headers. A secret belongs in the connection."`
	Duplicate  string             `yaml:"duplicate" doc:"A text in the receiver's refusal which means that it has the record already."`
	Window     time.Duration      `yaml:"window" doc:"How long the receiver remembers an ID. What is still to be sent that long after its commit goes to ECS."`
}

// The bodies that hold one record.
const (
	asObject = "object"
	asForm   = "form"
)

func (s *Settings) sendsSingly() bool { return s.Body == asObject || s.Body == asForm }

func (s *Settings) check() error {
	var mistakes []error
	refuse := func(isWrong bool, setting, format string, args ...any) {
		if isWrong {
			mistakes = append(mistakes, agent.Mistakef(setting, format, args...))
		}
	}
	mapped := len(s.Fields) > 0
	refuse(s.Records < 1, "records", "a request has 1 or more records, not %d", s.Records)
	refuse(!mapped && s.Body == asForm, "body", "a form needs fields")
	refuse(!mapped && s.ID != "", "id", "id needs fields")
	refuse(!mapped && len(s.Constants) > 0, "constants", "constants needs fields")
	refuse(mapped && s.ID == "" && s.IDHeader == "", "fields", "the receiver could not tell a resend from new usage; say where the record's ID goes, with id or id_header")
	refuse(s.Under != "" && s.Body == asForm, "under", "a form has no outer object; nest its keys with dots")
	refuse(s.IDHeader != "" && !s.sendsSingly(), "id_header", "a header holds the ID of one record; set body to object or form")
	if s.IDHeader != "" {
		mistakes = append(mistakes, checkHeader("id_header", s.IDHeader, ""))
	}
	for _, header := range s.Headers {
		mistakes = append(mistakes, checkHeader("headers."+header.Key, header.Key, header.Value))
	}
	return errors.Join(mistakes...)
}

func checkHeader(setting, name, value string) error {
	switch http.CanonicalHeaderKey(name) {
	case "Authorization":
		return agent.Mistakef(setting, "a workflow is no place for a secret; give the connection a secret")
	case "Host", "Content-Length", "Transfer-Encoding", "Connection":
		return agent.Mistakef(setting, "weir sets %s itself", name)
	}
	if !httpguts.ValidHeaderFieldName(name) {
		return agent.Mistakef(setting, "%q cannot be the name of a header", name)
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return agent.Mistakef(setting, "the header %s has a line end or another control character", name)
	}
	return nil
}
