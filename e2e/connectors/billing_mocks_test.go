//go:build cluster

package connectors

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"time"
)

// use is what a billing service has understood of an event.
type use struct {
	customer, meter string
	time, units     int64
}

// billingAPI is the mock of one service. It answers a request, and adds what it bills to billed, by ID.
type billingAPI func(w http.ResponseWriter, r *http.Request, billed map[string]use)

// stripeAPI takes one meter event as a form, and refuses an identifier that it has.
func stripeAPI(w http.ResponseWriter, r *http.Request, billed map[string]use) {
	refuse := func(message string) {
		http.Error(w, fmt.Sprintf(`{"error": {"message": %q, "type": "invalid_request_error"}}`, message), http.StatusBadRequest)
	}
	id := r.PostFormValue("identifier")
	seconds, timeErr := strconv.ParseInt(r.PostFormValue("timestamp"), 10, 64)
	units, unitsErr := strconv.ParseInt(r.PostFormValue("payload[value]"), 10, 64)
	age := time.Since(time.Unix(seconds, 0))
	_, repeated := billed[id]
	switch {
	case r.URL.Path != "/v1/billing/meter_events":
		http.NotFound(w, r)
	case len(r.PostForm) != 5 || id == "" || len(id) > 100 || timeErr != nil || unitsErr != nil:
		refuse("A parameter is unknown, missing or invalid.")
	case age > 35*24*time.Hour || age < -5*time.Minute:
		refuse("The timestamp is out of range.")
	case repeated:
		refuse("An event already exists with identifier " + id + ".")
	default:
		billed[id] = use{r.PostFormValue("payload[stripe_customer_id]"), r.PostFormValue("event_name"), seconds, units}
	}
}

// lagoAPI takes up to 100 events, and none of them if it has one already.
func lagoAPI(w http.ResponseWriter, r *http.Request, billed map[string]use) {
	refuse := func(details any) {
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = json.NewEncoder(w).Encode(map[string]any{"status": 422, "code": "validation_errors", "error_details": details}) // the sender has gone
	}
	var batch struct {
		Events []struct {
			ID           string `json:"transaction_id"`
			Subscription string `json:"external_subscription_id"`
			Code         string
			Timestamp    int64
			Properties   struct{ Units int64 }
		}
	}
	if r.URL.Path != "/api/v1/events/batch" || r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&batch) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if len(batch.Events) > 100 {
		refuse(map[string][]string{"events": {"too_many_events"}})
		return
	}
	taken := map[string]use{}
	faults := map[int]any{}
	for i, e := range batch.Events {
		if _, repeated := billed[e.ID]; repeated {
			faults[i] = map[string][]string{"transaction_id": {"value_already_exist"}}
		}
		taken[e.ID] = use{e.Subscription, e.Code, e.Timestamp, e.Properties.Units}
	}
	if len(faults) > 0 {
		refuse(faults)
		return
	}
	maps.Copy(billed, taken)
}

// openMeterAPI takes a batch of CloudEvents, and drops those whose source and ID it has.
func openMeterAPI(w http.ResponseWriter, r *http.Request, billed map[string]use) {
	var events []struct {
		Specversion, ID, Source, Type, Subject string
		Time                                   time.Time
		Data                                   struct{ Units int64 }
	}
	if r.URL.Path != "/api/v1/events" || r.Header.Get("Content-Type") != "application/cloudevents-batch+json" || json.NewDecoder(r.Body).Decode(&events) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	for _, e := range events {
		if e.Specversion != "1.0" || e.ID == "" || e.Source == "" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		if _, repeated := billed[e.Source+" "+e.ID]; !repeated {
			billed[e.Source+" "+e.ID] = use{e.Subject, e.Type, e.Time.Unix(), e.Data.Units}
		}
	}
	w.WriteHeader(http.StatusNoContent)
}
