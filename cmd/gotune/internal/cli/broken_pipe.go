package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// outliveBrokenPipes makes a write to a broken stdout or stderr fail, where it would end gotune with its work not
// undone. The signal is caught, since children would inherit its being ignored. It is no interrupt in itself: it also
// comes from a socket, or from a run that leaves its input unread.
func outliveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// An interruptingWriter calls interrupt when it finds that its reader has gone.
type interruptingWriter struct {
	to        io.Writer
	interrupt func()
}

func (w interruptingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		w.interrupt()
	}
	return n, err
}

// brokenAsInterrupt returns the error of an interrupt for that of a broken pipe, and any other as it is.
func brokenAsInterrupt(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return context.Canceled
	}
	return err
}
