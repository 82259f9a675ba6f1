package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	cdp "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A tab is a browser's one page. Any step that fails ends the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab starts a browser. An exception, or anything that the page's policy blocks, fails the test.
func newTab(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	if path := os.Getenv("CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); quit(); expire(); watching.Wait() })
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.IsException() || m.Source == "security" {
				t.Errorf("the console says: %s", m)
			}
		}
	})
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// click finds an element by a script, as press does. chromedp's own way keeps IDs that go stale while a page loads.
func (b tab) click(selector string) {
	b.t.Helper()
	middle := b.expect(fmt.Sprintf(`document.readyState == "complete" && ((e) => {
		e.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
		const box = e.getClientRects()[0];
		return (box.x + box.width / 2) + " " + (box.y + box.height / 2);
	})($(%q))`, selector), `^\S+ \S+$`)
	var x, y float64
	_, err := fmt.Sscan(middle, &x, &y)
	check(b.t, err)
	b.do(chromedp.MouseClickXY(x, y))
}

// press gives an element the focus, and types.
func (b tab) press(selector, keys string) {
	b.t.Helper()
	b.expect(fmt.Sprintf(`document.readyState == "complete" && ($(%q).focus(), $(%[1]q) == document.activeElement)`, selector), "^true$")
	b.do(chromedp.KeyEvent(keys))
}

// value returns a JavaScript expression as text. In it, $ finds the first element that fits, and $$ all of them.
func (b tab) value(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](
		"(($, $$) => String("+expression+"))((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)])"))
}

// expect waits until an expression's value matches a pattern, and returns it.
func (b tab) expect(expression, pattern string) string {
	b.t.Helper()
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		got, err := b.value(expression)
		if err == nil && regexp.MustCompile(pattern).MatchString(got) {
			return got
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q (%v), want %s", expression, got, err, pattern)
		}
	}
}

// shows waits until an element is on display with text that matches.
func (b tab) shows(selector, pattern string) {
	b.t.Helper()
	b.expect(fmt.Sprintf("$(%q).checkVisibility() ? $(%[1]q).innerText : hidden", selector), pattern)
}

// download follows a link, and returns the file that the browser saves.
func (b tab) download(link string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.Call(b.ctx, cdp.SetDownloadBehavior, cdp.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	check(b.t, err)
	name := b.expect(fmt.Sprintf("$(%q).download", link), ".")
	b.press(link, kb.Enter)
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if len(data) > 0 {
			return string(data)
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s was not saved: %v", name, err)
		}
	}
}

func (b tab) prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	check(b.t, err)
}

// fitsAPhone checks that nothing makes the page wider than a small phone.
func (b tab) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	b.expect("[innerWidth, document.documentElement.scrollWidth <= innerWidth]", "^360,true$")
	b.do(chromedp.EmulateViewport(1280, 900))
}

// readable checks all text against its background, for the contrast of 4.5 that WCAG's level AA asks for.
func (b tab) readable() {
	b.t.Helper()
	b.expect(`(() => {
		const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
		const luminance = (colours) => {
			for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
			const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4));
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
		const texts = $$("body *:not(script, :disabled)").filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeValue?.trim()));
		const faint = texts.filter((e) => {
			const style = getComputedStyle(e);
			const ratio = luminance([e instanceof SVGElement ? style.fill : style.color]) / luminance(behind(e));
			return Math.max(ratio, 1 / ratio) < 4.5;
		});
		return texts.length > 10 && "faint: " + faint.map((e) => e.outerHTML);
	})()`, "^faint: $")
}
