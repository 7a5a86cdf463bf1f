package monitor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"
)

const listenEvery = 20 * time.Millisecond

// Serve listens until stop is called. An address without a host is on loopback, and an empty one is off.
//
// During a deploy on one machine the old process still has the address, so Serve takes it
// once that is free. With shared, it does not first ask whether the other process is a litepace.
func Serve(address string, shared bool, status func() Status, log *slog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	address = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) && (shared || isLitepace(address)) {
		log.Info("another litepace has the address of --listen; taking it once it is free", "address", address)
	} else if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	server := &http.Server{Handler: routes(status), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	ctx, cancel := context.WithCancel(context.Background())
	announce := func() { log.Info("serving /health, /primary and /metrics", "address", listener.Addr().String()) }
	if listener != nil {
		announce()
	}
	go func() {
		for listener == nil && ctx.Err() == nil {
			time.Sleep(listenEvery)
			if listener, _ = net.Listen("tcp", address); listener != nil {
				announce()
			}
		}
		if listener != nil {
			_ = server.Serve(listener) // until Close
		}
	}()
	return func() { cancel(); _ = server.Close() }, nil
}

func isLitepace(address string) bool {
	client := &http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address + "/health")
	if err != nil {
		return errors.Is(err, syscall.ECONNREFUSED) // whoever it was has just gone
	}
	defer response.Body.Close()
	var status Status
	return json.NewDecoder(response.Body).Decode(&status) == nil && status.Role != ""
}
