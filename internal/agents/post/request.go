package post

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/pkg/agent"
)

// encode returns a record as it stands in a body.
func (p *poster) encode(m agent.Message) ([]byte, error) {
	switch {
	case p.mapping == nil:
		return encodeWhole(m)
	case p.Body == asForm:
		return encodeForm(m, p.mapping)
	}
	return encodeObject(m, p.mapping)
}

func encodeWhole(m agent.Message) ([]byte, error) {
	id, _ := json.Marshal(m.ID) // a string cannot fail
	text, err := jsonl.Append(fmt.Appendf(nil, `{"id":%s,"record":`, id), m.Record)
	return append(bytes.TrimSuffix(text, []byte("\n")), '}'), err
}

func encodeObject(m agent.Message, members mapping) ([]byte, error) {
	whole := object{}
	if err := members.apply(m, func(key []string, value any) { nest(whole, key, value) }); err != nil {
		return nil, err
	}
	return json.Marshal(whole)
}

func nest(parent object, key []string, value any) {
	last := len(key) - 1
	for _, name := range key[:last] {
		if parent[name] == nil {
			parent[name] = object{}
		}
		parent = parent[name].(object)
	}
	parent[key[last]] = value
}

func encodeForm(m agent.Message, members mapping) ([]byte, error) {
	form := url.Values{}
	err := members.apply(m, func(key []string, value any) {
		name := key[0]
		for _, inner := range key[1:] {
			name += "[" + inner + "]"
		}
		form.Set(name, fmt.Sprint(value))
	})
	return []byte(form.Encode()), err
}

func (p *poster) requestOf(items []item) connect.Request {
	header := http.Header{}
	if p.Body == asForm {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, own := range p.Headers {
		header.Set(own.Key, own.Value)
	}
	if p.IDHeader != "" {
		header.Set(p.IDHeader, items[0].id)
	}
	return connect.Request{Method: http.MethodPost, Header: header, Body: p.bodyOf(items)}
}

func (p *poster) bodyOf(items []item) []byte {
	texts := make([][]byte, len(items))
	for i := range items {
		texts[i] = items[i].text
	}
	body := bytes.Join(texts, []byte(","))
	if !p.sendsSingly() {
		body = fmt.Appendf(nil, "[%s]", body)
	}
	if p.Under == "" {
		return body
	}
	key, _ := json.Marshal(p.Under) // a string cannot fail
	return fmt.Appendf(nil, "{%s:%s}", key, body)
}
