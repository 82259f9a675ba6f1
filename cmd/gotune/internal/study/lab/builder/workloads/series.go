package main

import (
	"fmt"
	"math"
)

// A stream is a power series: its coefficients come down a channel, lowest first. The method is that of M. D.
// McIlroy, "Squinting at Power Series" (1990): each operator is a process, and a product starts new ones for every
// term. A stream here ends after a fixed number of terms, and all its goroutines end with it.
type stream <-chan float64

// terms is the length of a series. A product starts a few goroutines for each, which live for microseconds.
const terms = 24

// series checks, round after round, that sin²+cos² is 1 and that exp(x)·exp(x) is exp(2x).
func series(m *meter, size []int) error {
	const perRound = 10
	m.start()
	for i := 0; i < size[0]*perRound; i++ {
		one := sum(product(wave(1), wave(1), terms), product(wave(0), wave(0), terms))
		if err := same(one, exponential(0)); err != nil {
			return fmt.Errorf("sin²+cos²: %w", err)
		}
		if err := same(product(exponential(1), exponential(1), terms), exponential(2)); err != nil {
			return fmt.Errorf("exp²: %w", err)
		}
	}
	m.stop(size[0])
	return nil
}

func same(got, want stream) error {
	for n := 0; n < terms; n++ {
		g, open := <-got
		// What rounding leaves of terms that cancel is far below their size, which is that of exp(2x)'s.
		if w := <-want; !open || !(math.Abs(g-w) <= 1e-9*math.Pow(2, float64(n))/math.Gamma(float64(n+1))) {
			return fmt.Errorf("term %d is %g, not %g", n, g, w)
		}
	}
	return nil
}

// taylor returns the series of the function with these derivatives at zero.
func taylor(derivative func(n int) float64) stream {
	out := make(chan float64)
	go func() {
		factorial := 1.0
		for n := 0; n < terms; n++ {
			out <- derivative(n) / factorial
			factorial *= float64(n + 1)
		}
		close(out)
	}()
	return out
}

// exponential returns exp(kx).
func exponential(k float64) stream {
	return taylor(func(n int) float64 { return math.Pow(k, float64(n)) })
}

// wave returns the cosine, or with a lag of 1 the sine.
func wave(lag int) stream {
	return taylor(func(n int) float64 { return [4]float64{1, 0, -1, 0}[(n+4-lag)%4] })
}

func sum(f, g stream) stream {
	out := make(chan float64)
	go func() {
		for a := range f {
			out <- a + <-g
		}
		close(out)
	}()
	return out
}

// split copies the first n terms of f to two streams, and the second of them lacks the last term. Each copy may
// fall behind the other, so a term waits for its turn in a goroutine of its own.
func split(f stream, n int) (all, fewer stream) {
	a, b := make(chan float64), make(chan float64)
	go func() {
		turn := make(chan struct{})
		close(turn)
		for i := 0; i < n; i++ {
			v := <-f
			if i < n-1 {
				next := make(chan struct{})
				go func(turn, next chan struct{}) {
					<-turn
					b <- v
					close(next)
				}(turn, next)
				turn = next
			}
			a <- v
		}
	}()
	return a, b
}

// product multiplies series of n terms. With F = f + x·F', it is f·G + x·(F'·G).
func product(f, g stream, n int) stream {
	out := make(chan float64)
	go func() {
		head := <-f
		own, other := split(g, n)
		out <- head * <-own
		if n > 1 {
			for rest := range product(f, other, n-1) {
				out <- head*<-own + rest
			}
		}
		close(out)
	}()
	return out
}
