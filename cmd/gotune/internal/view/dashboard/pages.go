package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
)

// pageSize is how many experiments one page of the list shows.
const pageSize = 100

func pageOptions(w http.ResponseWriter, tag string) page.Options {
	setType(w, "text/html")
	return page.Options{Served: true, ETag: tag}
}

func (s *server) index(w http.ResponseWriter, r *http.Request) error {
	tag, done, err := s.notModified(w, r)
	if done {
		return err
	}
	query := r.URL.Query()
	x := page.Index{Search: query.Get("q")}
	if x.All, err = s.store.List(); err != nil {
		return err
	}
	if query.Has("project") {
		x.Project = &query["project"][0]
	}
	matches := filter(x.All, query)
	pages := max((len(matches)+pageSize-1)/pageSize, 1)
	number, _ := strconv.Atoi(query.Get("page")) // anything else means the first
	number = min(max(number, 1), pages)
	x.Matches, x.Shown = len(matches), matches[(number-1)*pageSize:min(number*pageSize, len(matches))]
	link := func(number int) string {
		if number < 1 || number > pages {
			return ""
		}
		query.Set("page", strconv.Itoa(number))
		return "/?" + query.Encode()
	}
	x.Newer, x.Older = link(number-1), link(number+1)
	return page.List(w, x, pageOptions(w, tag))
}

// filter returns the entries that are in the query's project and have all the words of its q.
func filter(entries []record.Entry, query url.Values) []record.Entry {
	words := strings.Fields(strings.ToLower(query.Get("q")))
	return slices.DeleteFunc(slices.Clone(entries), func(e record.Entry) bool {
		text := strings.ToLower(strings.Join([]string{e.ID, e.Title, e.Project, e.Host, string(e.State), string(e.Verdict)}, " "))
		return query.Has("project") && e.Project != query.Get("project") ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// load returns the experiments that the refs name, and their ETag. It returns none after an error or a 304.
func (s *server) load(w http.ResponseWriter, r *http.Request, refs ...string) (all []*record.Experiment, tag string, err error) {
	ids := make([]string, len(refs))
	for i, ref := range refs {
		if ids[i], err = s.store.Find(ref); err != nil {
			return nil, "", err
		}
	}
	tag, done, err := s.notModified(w, r, ids...)
	if done {
		return nil, "", err
	}
	for _, id := range ids {
		e, err := s.store.Load(id)
		if err != nil {
			return nil, "", err
		}
		if e, err = e.OnlyWorkload(r.URL.Query().Get("workload")); err != nil {
			return nil, "", statusError{http.StatusNotFound, err}
		}
		all = append(all, e)
	}
	return all, tag, nil
}

func (s *server) experiment(w http.ResponseWriter, r *http.Request) error {
	all, tag, err := s.load(w, r, r.PathValue("id"))
	if all == nil {
		return err
	}
	return page.HTML(w, all[0], pageOptions(w, tag))
}

func (s *server) compare(w http.ResponseWriter, r *http.Request) error {
	refs := r.URL.Query()["id"]
	if len(refs) != 2 {
		return statusError{http.StatusBadRequest, errors.New("select two experiments to compare")}
	}
	all, tag, err := s.load(w, r, refs...)
	if all == nil {
		return err
	}
	if err := cmp.Or(all[0].RefuseAdvice(), all[1].RefuseAdvice()); err != nil {
		return statusError{http.StatusBadRequest, err}
	}
	slices.SortStableFunc(all, func(a, b *record.Experiment) int { return a.Created.Compare(b.Created) }) // before, then after
	return page.Compare(w, all[0], all[1], pageOptions(w, tag))
}
