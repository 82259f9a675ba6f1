package service

import "testing"

func TestWhoIsTheBottleneck(t *testing.T) {
	for name, c := range map[string]struct {
		use                   processorUse
		strained, limitedRate bool
	}{
		"a busy server":            {processorUse{generator: 0.1, server: 1.8, available: 0.2}, false, false},
		"a server that waits":      {processorUse{generator: 0.2, server: 0.1, available: 1.9}, false, false},
		"a server at its quota":    {processorUse{generator: 1, server: 0.5, available: 1, quota: 0.5}, false, false},
		"both are busy":            {processorUse{generator: 0.8, server: 1.1, available: 0.9}, true, false},
		"the generator's one core": {processorUse{generator: 0.98, server: 0.6, available: 1, quota: 2}, true, true},
	} {
		if c.use.strained() != c.strained || c.use.limitedRate() != c.limitedRate {
			t.Errorf("%s: strained %v, limited the rate %v", name, c.use.strained(), c.use.limitedRate())
		}
	}
}
