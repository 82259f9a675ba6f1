package browser

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestAdvice(t *testing.T) {
	u := newUser(t, "")
	cmd := exec.Command("go", "run", "-C", "../..", "./test/fleet/testdata/advised")
	cmd.Env = append(os.Environ(), "GOTUNE_HOME="+u.home)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	b, _ := u.browse()
	b.shows(".experiments tbody tr", `(?s)advise http.*predicted.*30 workloads`)
	b.click(".experiments tbody a")
	b.shows("h1", "^30 workloads: 20 to change")
	b.shows("#caveat", "Nothing was measured")
	b.shows("#fleet tbody tr", `^shop/api-0<b>&\s+-2.00\s+\+0.50\s+2\s+oom-risk\s+GOGC=300`)
	b.shows("#workload-1 .legend", `(?s)live heap.*heap goal.*RSS.*limit`)
	b.press("#workload-1 figure", kb.ArrowRight)
	b.shows("#workload-1 .tip", `Mar, .*heap goal .* MiB, RSS .* MiB, container's limit 512 MiB`)
	b.fitsAPhone()
	b.readable()

	// A workload beyond those that are shown in full has a page of its own.
	b.click("#fleet tbody tr:nth-child(28) a")
	b.shows("h1", "^It collects too often")
	b.shows("#workload-1 h2", "^shop/api-27<b>&$")
	b.click(".offers > summary")
	b.click(".offers details > summary")
	if env := b.download(".offers details a"); !strings.Contains(env, "GOGC=300\n") {
		t.Errorf("the download is %q", env)
	}
}
