package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func writeJSON(w http.ResponseWriter, v any) error {
	setType(w, "application/json")
	return json.NewEncoder(w).Encode(v)
}

func (s *server) apiList(w http.ResponseWriter, r *http.Request) error {
	if _, done, err := s.notModified(w, r); done {
		return err
	}
	entries, err := s.store.List()
	if err != nil {
		return err
	}
	return writeJSON(w, filter(entries, r.URL.Query()))
}

func (s *server) apiProjects(w http.ResponseWriter, _ *http.Request) error {
	entries, err := s.store.List()
	if err != nil {
		return err
	}
	return writeJSON(w, page.Index{All: entries}.Projects())
}

func (s *server) apiReport(w http.ResponseWriter, r *http.Request) error {
	all, _, err := s.load(w, r, r.PathValue("id"))
	if all == nil {
		return err
	}
	if advice := all[0].Advice(); advice != nil {
		return writeJSON(w, advice)
	}
	return writeJSON(w, report.New(all[0]).Data(nil))
}

func (s *server) apiRuns(w http.ResponseWriter, r *http.Request) error {
	first := uint64(0)
	if text := r.URL.Query().Get("from"); text != "" {
		var err error
		if first, err = strconv.ParseUint(text, 10, 31); err != nil {
			return statusError{http.StatusBadRequest, errors.New("from must be the index of a run: 0 or more")}
		}
	}
	id, err := s.store.Find(r.PathValue("id"))
	if err != nil {
		return err
	}
	part, err := s.store.Part(id, int(first), -1)
	if err != nil {
		return err
	}
	return writeJSON(w, append([]record.Run{}, part.Experiment.Runs...))
}

func (s *server) apiUpload(w http.ResponseWriter, r *http.Request) error {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return statusError{http.StatusUnsupportedMediaType, errors.New("an upload must have the type application/json")}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, upload.MaxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		return statusError{http.StatusRequestEntityTooLarge, fmt.Errorf("a request's body is at most %s", space.FormatSize(upload.MaxBody))}
	} else if err != nil {
		return statusError{http.StatusRequestTimeout, errors.New("the body did not arrive whole")}
	}
	part, err := store.ParsePart(body)
	if err == nil && part.Experiment.ID != r.PathValue("id") {
		err = errors.New("the experiment's ID is not the one in the URL")
	}
	if err != nil {
		return statusError{http.StatusBadRequest, err}
	}
	has, err := s.store.Receive(part)
	switch {
	case errors.Is(err, store.ErrConflict):
		return statusError{http.StatusConflict, err}
	case errors.Is(err, store.ErrReadOnly):
		return statusError{http.StatusForbidden, store.ErrReadOnly}
	case err != nil:
		return err
	}
	return writeJSON(w, upload.Response{Runs: &has})
}
