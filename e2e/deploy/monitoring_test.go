package deploy_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/goccy/go-yaml"

	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/infra/telemetry/export"
)

// query is a PromQL expression, and the text that is filled in from its results' labels.
type query struct{ place, expr, text string }

func alertQueries() (all []query) {
	var file struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert, Expr, For    string
				Labels, Annotations map[string]string
			}
		}
	}
	must(0, yaml.UnmarshalWithOptions(must(os.ReadFile("../../deploy/monitoring/alerts.yaml")), &file, yaml.Strict()))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			all = append(all, query{rule.Alert, rule.Expr, rule.Annotations["summary"] + rule.Annotations["description"]})
		}
	}
	return all
}

func dashboardQueries() (all []query) {
	dashboard := fromJSON[struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}](must(os.ReadFile("../../deploy/monitoring/dashboard.json")))
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			all = append(all, query{variable.Name, regexp.MustCompile(`label_values\((.*), (\w+)\)`).ReplaceAllString(variable.Query, "max by ($2) ($1)"), ""})
		}
	}
	filled := strings.NewReplacer("$__rate_interval", "1m", "$workflow", ".*")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, query{panel.Title, filled.Replace(target.Expr), target.LegendFormat})
		}
	}
	return all
}

func scalerQueries(t *testing.T) (all []query) {
	for _, scaled := range manifests[scaledObject](t, "ScaledObject") {
		for _, trigger := range scaled.Spec.Triggers {
			if trigger.Type == "metrics-api" {
				all = append(all, query{scaled.Metadata.Name, trigger.Metadata["valueLocation"], ""})
			}
		}
	}
	return all
}

// scrapeExample returns /metrics of a server that has run the example, and is watching for more.
func scrapeExample(t *testing.T) string {
	url := serve(t, nil, "weir", "serve", "--data", t.TempDir())
	await(t, url+"/readyz", isOK)
	for _, args := range [][]string{{"weir", "deploy", "../../examples/rate-calls"}, {"weir", "start", "rate-calls", "--watch", "--var", "out=" + t.TempDir()}} {
		if output, err := command(t.Context(), []string{"WEIR_SERVER=" + url}, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, output)
		}
	}
	await(t, url+"/v1/flow", func(_ int, body string) bool { return strings.Contains(body, `"batches"`) })
	return await(t, url+"/metrics", func(_ int, body string) bool { return strings.Contains(body, "weir_ecs_backlog{") })
}

// scrapeLag stands in for a consumer of Kafka, which one machine does not have.
func scrapeLag(t *testing.T) string {
	metrics, _, err := export.Start(t.Context(), "weir", io.Discard, slog.LevelError)
	must(0, err)
	telemetry.Lag(t.Context(), "weir.batches", 0, 1)
	answer := httptest.NewRecorder()
	metrics.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

// served holds the values of each label of each metric.
type served map[string]map[string][]string

func parseScrape(text string) served {
	all := served{}
	for _, series := range regexp.MustCompile(`(?m)^weir_\w+\{.*\}`).FindAllString(text, -1) {
		labels := must(metricsql.Parse(series)).(*metricsql.MetricExpr).LabelFilterss[0]
		if all[labels[0].Value] == nil {
			all[labels[0].Value] = map[string][]string{}
		}
		for _, label := range labels {
			all[labels[0].Value][label.Label] = append(all[labels[0].Value][label.Label], label.Value)
		}
	}
	return all
}

var labelInText = regexp.MustCompile(`(?:\{\{|\$labels\.)(\w+)`)

func (s served) check(t *testing.T, q query) {
	parsed, err := metricsql.Parse(q.expr)
	if err != nil {
		t.Errorf("%s: %v", q.place, err)
		return
	}
	var selectors [][]metricsql.LabelFilter
	var grouped []string
	metricsql.VisitAll(parsed, func(part metricsql.Expr) {
		switch part := part.(type) {
		case *metricsql.MetricExpr:
			selectors = append(selectors, part.LabelFilterss...)
		case *metricsql.AggrFuncExpr:
			grouped = append(grouped, part.Modifier.Args...)
		}
	})
	for _, use := range labelInText.FindAllStringSubmatch(q.text, -1) {
		if !slices.Contains(grouped, use[1]) {
			t.Errorf("%s: its text has the label %s, and its result does not", q.place, use[1])
		}
	}
	for _, filters := range selectors {
		name := filters[0].Value
		if s[name] == nil {
			t.Errorf("%s: weir serves no metric %s", q.place, name)
			continue
		}
		for _, label := range grouped {
			filters = append(filters, metricsql.LabelFilter{Label: label, Value: ".*"})
		}
		for _, filter := range filters {
			for value := range strings.SplitSeq(filter.Value, "|") {
				if !slices.ContainsFunc(s[name][filter.Label], regexp.MustCompile("^"+value+"$").MatchString) {
					t.Errorf("%s: %s has no series with %s=%q", q.place, name, filter.Label, value)
				}
			}
		}
	}
}

func TestQueriesUseOnlyWhatWeirServes(t *testing.T) {
	t.Parallel()
	metrics := parseScrape(scrapeExample(t) + scrapeLag(t))
	for file, queries := range map[string][]query{"alerts": alertQueries(), "dashboard": dashboardQueries(), "scalers": scalerQueries(t)} {
		if len(queries) == 0 {
			t.Errorf("the %s have no query", file)
		}
		for _, q := range queries {
			metrics.check(t, q)
		}
	}
	manual := string(must(os.ReadFile("../../docs/operate/monitoring.md")))
	for name := range metrics {
		if family := regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""); !strings.Contains(manual, "`"+family+"`") {
			t.Errorf("docs/operate/monitoring.md does not describe %s", family)
		}
	}
}
