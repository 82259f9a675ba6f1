//go:build linux

package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A server is a real program, with its data and its load. In its texts, {port} and {port2} are its
// own ports on loopback, and {backend} is the address of [backend].
type server struct {
	name string
	// heldOut marks those that were not measured until the model was fixed.
	heldOut bool
	command string
	// files returns its configuration. size is its number of routes, series or keys.
	files func(size int) map[string]string
	size  int
	// seed fills a new instance with data, which it keeps on disk.
	seed func(in *instance, size int) error

	// path and body are the request that it gets rate times a second.
	path, body string
	rate       float64
	// debug is where it serves /metrics and /debug/pprof.
	debug string
}

// seriesQuery reads one of the 50 shops that [series] has.
var seriesQuery = "/api/v1/query?nocache=1&query=" + url.QueryEscape(`sum by (zone) (last_over_time(orders_total{shop="s7"}[1d]))`)

var servers = []server{
	{
		name: "caddy", command: "caddy run --config Caddyfile", size: 300, path: "/shop3/orders", rate: 800, debug: "{port2}",
		files: func(size int) map[string]string {
			return map[string]string{"Caddyfile": "{\nadmin 127.0.0.1:{port2}\nauto_https off\npersist_config off\n}\n" +
				"http://127.0.0.1:{port} {\nbind 127.0.0.1\n" +
				repeat(size, func(i int) string { return fmt.Sprintf("reverse_proxy /shop%d/* {backend}\n", i) }) + "}\n"}
		},
	},
	{
		name: "etcd", size: 40000, rate: 300, debug: "{port}",
		command: "etcd --data-dir data --enable-pprof --listen-client-urls http://127.0.0.1:{port} --advertise-client-urls http://127.0.0.1:{port} " +
			"--listen-peer-urls http://127.0.0.1:{port2} --initial-advertise-peer-urls http://127.0.0.1:{port2} " +
			"--initial-cluster default=http://127.0.0.1:{port2} --heartbeat-interval 50 --election-timeout 250",
		path: "/v3/kv/range", body: fmt.Sprintf(`{"key":%q,"range_end":%q}`, etcdKey(100), etcdKey(120)),
		seed: func(in *instance, size int) error {
			const batch = 100
			value := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("configuration ", 10)))
			for from := 0; from < size; from += batch {
				puts := repeat(batch, func(i int) string {
					return fmt.Sprintf(`,{"request_put":{"key":%q,"value":%q}}`, etcdKey(from+i), value)
				})
				if _, err := in.ask("/v3/kv/txn", `{"success":[`+puts[1:]+`]}`); err != nil {
					return err
				}
			}
			return nil
		},
	},
	{
		name: "prometheus", size: 20000, path: seriesQuery, rate: 80, debug: "{port}",
		command: "prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:{port}",
		files: func(int) map[string]string {
			return map[string]string{"prometheus.yml": "scrape_configs:\n- job_name: shops\n  scrape_interval: 3s\n  file_sd_configs: [{files: [targets.yml]}]\n"}
		},
		// It scrapes once, and later has no target, so that its heap stays the same.
		seed: func(in *instance, size int) error {
			if err := in.write("targets.yml", fmt.Sprintf("- targets: ['{backend}']\n  labels: {__metrics_path__: /series/%d}\n", size)); err != nil {
				return err
			}
			return until(func() bool {
				answer, _ := in.ask(seriesQuery, "")
				return strings.Contains(answer, "zone")
			})
		},
	},
	{
		name: "victoria-metrics", size: 20000, path: seriesQuery, rate: 60, debug: "{port}",
		command: "victoria-metrics -storageDataPath data -httpListenAddr 127.0.0.1:{port} -memory.allowedBytes 256MiB",
		seed: func(in *instance, size int) error {
			_, err := in.ask(fmt.Sprint("/api/v1/import/prometheus?timestamp=", time.Now().Add(-10*time.Minute).UnixMilli()), series(size))
			time.Sleep(2 * time.Second) // it takes the rows in after it has answered
			return err
		},
	},
	{
		name: "influxdb", heldOut: true, command: "influxd run -config influxdb.conf", size: 20000, rate: 30, debug: "{port}",
		path: "/query?db=shop&q=" + url.QueryEscape(`SELECT sum(n) FROM orders WHERE shop = 's7' GROUP BY zone`),
		files: func(int) map[string]string {
			return map[string]string{"influxdb.conf": `reporting-enabled = false
reporting-disabled = true
bind-address = "127.0.0.1:{port2}"
[meta]
dir = "data/meta"
[data]
dir = "data/data"
wal-dir = "data/wal"
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:{port}"
log-enabled = false
`}
		},
		seed: func(in *instance, size int) error {
			if _, err := in.ask("/query?q="+url.QueryEscape("CREATE DATABASE shop"), "\n"); err != nil {
				return err
			}
			_, err := in.ask("/write?db=shop", repeat(size, func(i int) string {
				return fmt.Sprintf("orders,shop=s%d,zone=z%d,item=i%d n=%d\n", i%50, i%7, i, i)
			}))
			return err
		},
	},
	{
		name: "traefik", heldOut: true, size: 300, path: "/shop3/orders", rate: 800, debug: "{port2}",
		command: "traefik --global.checkNewVersion=false --global.sendAnonymousUsage=false --entryPoints.web.address=127.0.0.1:{port} " +
			"--entryPoints.traefik.address=127.0.0.1:{port2} --api.insecure --api.debug --api.dashboard=false --metrics.prometheus " +
			"--providers.file.filename=routes.yml",
		files: func(size int) map[string]string {
			return map[string]string{"routes.yml": "http:\n  routers:\n" +
				repeat(size, func(i int) string {
					return fmt.Sprintf("    shop%d: {rule: 'PathPrefix(`/shop%[1]d/`)', service: shop%[1]d, entryPoints: [web]}\n", i)
				}) + "  services:\n" +
				repeat(size, func(i int) string {
					return fmt.Sprintf("    shop%d: {loadBalancer: {servers: [{url: 'http://{backend}'}]}}\n", i)
				})}
		},
	},
}

func repeat(n int, line func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(i))
	}
	return b.String()
}

func etcdKey(i int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "/registry/pods/shop/pod-%07d", i))
}

func series(n int) string {
	return repeat(n, func(i int) string {
		return fmt.Sprintf("orders_total{shop=\"s%d\",zone=\"z%d\",item=\"i%d\"} %d\n", i%50, i%7, i, i)
	})
}

// backend is what the proxies pass requests to, and what Prometheus scrapes.
func backend(w http.ResponseWriter, r *http.Request) {
	var n int
	if _, err := fmt.Sscanf(r.URL.Path, "/series/%d", &n); err == nil {
		_, _ = io.WriteString(w, series(n))
		return
	}
	_, _ = io.WriteString(w, order)
}

var order = strings.Repeat(`{"id":7,"item":"lamp","price":1999},`, 50)
