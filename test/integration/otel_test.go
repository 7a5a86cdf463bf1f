package integration

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/litepace/litepace"
)

// spans makes each statement and transaction a child of its caller's span.
func spans(tracer trace.Tracer) func(context.Context, litepace.TraceEvent) {
	return func(ctx context.Context, e litepace.TraceEvent) {
		_, span := tracer.Start(ctx, e.Call, trace.WithTimestamp(e.Start), trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(attribute.String("db.system.name", "sqlite"), attribute.String("db.query.text", e.SQL)))
		if e.Err != nil {
			span.SetStatus(codes.Error, e.Err.Error())
		}
		span.End(trace.WithTimestamp(e.Start.Add(e.Duration)))
	}
}

func Example_openTelemetry() {
	recorder := tracetest.NewSpanRecorder() // in place of an exporter
	tracer := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder)).Tracer("shop")
	ctx, request := tracer.Start(context.Background(), "request")
	defer request.End()

	db, err := litepace.Open(ctx, ":memory:", litepace.Options{Trace: spans(tracer)})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	_, _ = litepace.Get[int](ctx, db, "SELECT ?", 1)
	_, _ = db.Exec(ctx, "DELETE FROM missing")

	for _, span := range recorder.Ended() {
		fmt.Println(span.Name(), span.Attributes()[1].Value.AsString(), span.Status().Code, span.Parent().Equal(request.SpanContext()))
	}
	// Output:
	// Get SELECT ? Unset true
	// Exec DELETE FROM missing Error true
}
