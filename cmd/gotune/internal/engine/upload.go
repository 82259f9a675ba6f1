package engine

import (
	"fmt"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// startUpload starts to send the experiment, if it has a server. If the first attempt fails, the user
// is warned at once, beside the trials. After quiet has returned, nothing more is said.
func (s *Session) startUpload() (quiet func(), err error) {
	server := s.options.Server
	if server == nil {
		return func() {}, nil
	}
	if s.uploader, err = upload.Start(server, s.store, s.ID); err != nil {
		return nil, err
	}
	s.say(study.Message{Text: fmt.Sprintf("Sending the trials to %s/e/%s", server.Server, s.ID)})

	first, done := s.uploader.FirstAttempt(), make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case err := <-first:
			if err != nil {
				s.alert(fmt.Sprintf("The upload has not begun: %s. The trials go on, and are stored here.", hint.OneLine(err)))
			}
		case <-done:
		}
	})
	return func() {
		close(done)
		watching.Wait()
	}, nil
}

// finishUpload makes a last attempt, and says how to send whatever is left.
func (s *Session) finishUpload() {
	if s.uploader == nil {
		return
	}
	if err := s.uploader.Close(); err != nil {
		s.alert(fmt.Sprintf("The upload is not complete: %s. The rest goes with the next experiment for that server, "+
			"or with 'gotune upload'. If the address is wrong, run 'gotune upload %s --server URL'.", hint.OneLine(err), s.ID))
	}
}
