package main

import "fmt"

// chain passes one message at a time along the links, so that only one goroutine ever has work. More threads can
// only cost.
func chain(m *meter, messages, buffer int) error {
	const links = 100
	first := make(chan int, buffer)
	defer close(first)
	last := first
	for i := 0; i < links; i++ {
		next := make(chan int, buffer)
		go func(in <-chan int, out chan<- int) {
			for v := range in {
				out <- v + 1
			}
			close(out)
		}(last, next)
		last = next
	}
	m.start()
	for i := 0; i < messages; i++ {
		first <- i
		if got := <-last; got != i+links {
			return fmt.Errorf("message %d came back as %d", i, got)
		}
	}
	m.stop(messages)
	return nil
}

// sieve finds primes with a pipeline that has a filter for each prime so far.
func sieve(m *meter, size []int) error {
	want := plainPrimes(size[0])
	m.start()
	numbers := make(chan int)
	go func(out chan<- int) {
		for n := 2; n <= want[len(want)-1]; n++ {
			out <- n
		}
		close(out)
	}(numbers)
	for i := range want {
		prime := <-numbers
		if prime != want[i] {
			return fmt.Errorf("prime number %d came out as %d, not %d", i+1, prime, want[i])
		}
		rest := make(chan int)
		go dropMultiples(prime, numbers, rest)
		numbers = rest
	}
	m.stop(len(want))
	return nil
}

func dropMultiples(prime int, in <-chan int, out chan<- int) {
	for n := range in {
		if n%prime != 0 {
			out <- n
		}
	}
	close(out)
}

// plainPrimes returns the first primes, by trial division.
func plainPrimes(count int) []int {
	var primes []int
	for n := 2; len(primes) < count; n++ {
		i := 0
		for i < len(primes) && primes[i]*primes[i] <= n && n%primes[i] != 0 {
			i++
		}
		if i == len(primes) || primes[i]*primes[i] > n {
			primes = append(primes, n)
		}
	}
	return primes
}
