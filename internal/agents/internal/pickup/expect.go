package pickup

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/crontab"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/pkg/agent"
)

// Expectation is a file that must come again and again.
type Expectation struct {
	By       string `yaml:"by" required:"true" doc:"A time of day such as 06:00, or a cron expression."`
	Timezone string `yaml:"timezone" doc:"The zone of those times: UTC unless set."`
	Match    string `yaml:"match" doc:"The pattern of the file's name: any that is collected, unless set."`
}

// timetable implements [watch.Timetable].
type timetable struct {
	Expectation
	crontab.Times
	folder Folder
	zone   *time.Location
}

func newTimetable(e Expectation, setting string, in Folder) (*timetable, error) {
	t := &timetable{Expectation: e, folder: in}
	t.Match = cmp.Or(e.Match, "*")
	if _, err := path.Match(t.Match, ""); err != nil || strings.Contains(t.Match, "/") {
		return t, agent.Mistakef(setting+".match", "match must be a pattern for names in one folder, such as lon_*.csv")
	}
	zone, err := localtime.Load(e.Timezone)
	if err != nil {
		return t, agent.Mistakef(setting+".timezone", "%v", err)
	}
	t.zone = zone.Location()
	expression := e.By
	if daily, err := time.Parse("15:04", e.By); err == nil {
		expression = fmt.Sprintf("%d %d * * *", daily.Minute(), daily.Hour())
	}
	t.Times, err = crontab.Parse(expression, t.zone)
	if err != nil {
		return t, agent.Mistakef(setting+".by", `%q is neither a time of day such as "06:00" nor a cron expression such as "0 6 * * 1-5"`, e.By)
	}
	if t.Next(time.Now()).IsZero() {
		return t, agent.Mistakef(setting+".by", "%q never comes", e.By)
	}
	return t, nil
}

func (t *timetable) Meaning() string {
	return fmt.Sprintf("%s by %s in %s", t.Match, t.By, cmp.Or(t.Timezone, "UTC"))
}

func (t *timetable) File(a *batch.Audit) string {
	file := t.folder.fileOf(a)
	goesOn := a.From > 0 && a.To > a.From // a copy has nothing to read, but has come
	if file == "" || goesOn || !Matches(t.Match, path.Base(file)) {
		return ""
	}
	return file
}

func (t *timetable) Day(file string) time.Time {
	dated := dateIn(withPlainDates(file))
	start, err := time.ParseInLocation(dayLayout, fmt.Sprint(dated.day), t.zone)
	// Six digits may as well be a counter, and 01032026 may be in January.
	if err != nil || dated.readings != nil {
		return time.Time{}
	}
	first := t.Next(start.Add(-time.Second))
	isSeveralADay := sequence.DayOf(first.In(t.zone)) == sequence.DayOf(t.Next(first).In(t.zone))
	// An interval such as @every 24h has no times of its own for a day to go by.
	if isSeveralADay || strings.HasPrefix(t.By, "@every") {
		return time.Time{}
	}
	return start
}

func (t *timetable) Label(deadline time.Time) string {
	layout := "2006-01-02T15:04"
	if deadline.Second() != 0 {
		layout += ":05"
	}
	name := t.Match
	if name == "*" {
		name = "file"
	}
	return t.folder.prefix() + name + "@" + deadline.In(t.zone).Format(layout)
}
